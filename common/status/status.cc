#include "common/status/status.h"

#include <absl/strings/cord.h>

#include <system_error>

namespace tuner {
namespace {

constexpr const char* kFieldPayload = "tuner/field";

}  // namespace

absl::Status SystemError(int error_number, std::string_view what) {
  return Error(absl::ErrnoToStatusCode(error_number), "{}: {}", what,
               std::generic_category().message(error_number));
}

std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

absl::Status WithContext(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  return AtField(Error(status.code(), "{}: {}", context, MessageOf(status)), FieldOf(status));
}

absl::Status AtField(absl::Status status, std::string_view field) {
  if (!field.empty()) status.SetPayload(kFieldPayload, absl::Cord(std::string(field)));
  return status;
}

std::string FieldOf(const absl::Status& status) {
  const auto payload = status.GetPayload(kFieldPayload);
  return payload ? std::string(*payload) : "";
}

}  // namespace tuner
