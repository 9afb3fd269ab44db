#include "common/records/outcome.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <cmath>
#include <vector>

namespace tuner {
namespace {

std::string WithoutPrefix(const std::string& name) {
  return absl::AsciiStrToLower(name.substr(name.find('_') + 1));
}

template <typename Enum>
absl::StatusOr<Enum> ParseName(std::string_view name, std::string_view kind) {
  const auto& descriptor = *google::protobuf::GetEnumDescriptor<Enum>();
  std::vector<std::string> known;
  for (int i = 1; i < descriptor.value_count(); ++i) {
    known.push_back(WithoutPrefix(descriptor.value(i)->name()));
    if (known.back() == absl::AsciiStrToLower(std::string(name))) {
      return static_cast<Enum>(descriptor.value(i)->number());
    }
  }
  return BadInput("unknown {} '{}'; use one of {}", kind, name, absl::StrJoin(known, ", "));
}

}  // namespace

std::string NameOf(v1::Outcome outcome) { return WithoutPrefix(v1::Outcome_Name(outcome)); }
std::string NameOf(v1::Purpose purpose) { return WithoutPrefix(v1::Purpose_Name(purpose)); }

absl::StatusOr<v1::Outcome> ParseOutcome(std::string_view name) {
  return ParseName<v1::Outcome>(name, "outcome");
}

absl::StatusOr<v1::Purpose> ParsePurpose(std::string_view name) {
  return ParseName<v1::Purpose>(name, "purpose");
}

bool JudgesConfiguration(v1::Outcome outcome) {
  return outcome >= v1::OUTCOME_OK && outcome <= v1::OUTCOME_TOO_SLOW;
}

bool IsRetried(v1::Outcome outcome) {
  return outcome == v1::OUTCOME_PROFILER_FAILED || outcome == v1::OUTCOME_RUNNER_LOST ||
         outcome == v1::OUTCOME_BUILD_KILLED;
}

bool IsUsableTime(double time_us) { return std::isfinite(time_us) && time_us > 0; }

}  // namespace tuner
