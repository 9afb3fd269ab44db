#include "runners/profiles/profile_reader.h"

#include <absl/strings/numbers.h>

#include <cstring>

namespace tuner {
namespace {

constexpr std::string_view kSampleMark = "time_us=";

class TimeLineReader final : public ProfileReader {
 public:
  void Read(const Lines& lines) override {
    if (!lines.whole()) return;
    std::string_view rest = lines.text;
    while (const void* mark =
               memmem(rest.data(), rest.size(), kSampleMark.data(), kSampleMark.size())) {
      const size_t at = static_cast<const char*>(mark) - rest.data();
      const size_t start = rest.rfind('\n', at) + 1;  // No newline gives npos + 1, which is 0.
      const size_t end = std::min(rest.find('\n', at), rest.size());
      ReadLine(rest.substr(start, end - start));
      rest.remove_prefix(end);
    }
  }

  absl::Status Finish(const fs::path& /*output_dir*/) override {
    if (profile_.samples.count() > 0) return absl::OkStatus();
    if (first_refused_.empty()) return NotFound("printed no line time_us=<number>");
    return NotFound("printed no usable time: '{}' is not time_us=<finite positive number>",
                    first_refused_);
  }

  const Profile& profile() const override { return profile_; }

 private:
  void ReadLine(std::string_view line) {
    line = WithoutBom(line);
    line.remove_prefix(line.find_first_not_of(" \t\r"));
    const std::string_view number = line.substr(kSampleMark.size());
    double time_us = 0;
    const bool taken = line.starts_with(kSampleMark) &&
                       absl::SimpleAtod({number.data(), number.size()}, &time_us) &&
                       profile_.samples.Add(time_us);
    if (!taken && first_refused_.empty()) first_refused_ = OneLine(line);
  }

  Profile profile_;
  std::string first_refused_;
};

}  // namespace

std::unique_ptr<ProfileReader> MakeProfileReader(const v1::Job::Measure& /*measure*/) {
  return std::make_unique<TimeLineReader>();
}

}  // namespace tuner
