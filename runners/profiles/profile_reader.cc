#include "runners/profiles/profile_reader.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>

#include "common/text/text.h"
#include "runners/profiles/formats.h"
#include "runners/profiles/metric_lines.h"

namespace tuner {
namespace {

constexpr std::string_view kSampleMark = "time_us=";

class TimeLineReader final : public ProfileReader {
 public:
  void Read(const Lines& lines) override {
    if (!lines.whole()) return;
    ForEachLineWith(kSampleMark, lines.text, [this](std::string_view line) { ReadLine(line); });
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

class ProfilerFileReader final : public ProfileReader {
 public:
  explicit ProfilerFileReader(v1::Reader settings) : settings_(std::move(settings)) {}

  // Keeps the lines that may belong to the simulator's tables.
  void Read(const Lines& lines) override {
    if (!lines.whole() || settings_.format() != "msprof_simulator") return;
    ForEachLineWith("ore", lines.text, [this](std::string_view line) {
      const bool is_title = line.find(kSimulatorTableTitle) != std::string_view::npos;
      if (!is_title && (tables_.empty() || line.find("core") == std::string_view::npos)) return;
      if (tables_.size() <= kMaxTableBytes) tables_.append(line).push_back('\n');
    });
  }

  absl::Status Finish(const fs::path& output_dir) override {
    if (tables_.size() > kMaxTableBytes) return BadInput("the simulator's tables are too long");
    const absl::Status status = Inspect(output_dir);
    // The folder is gone by the time that anyone reads this.
    return {status.code(),
            absl::StrReplaceAll(MessageOf(status), {{output_dir.native(), "$TUNER_OUTPUT"}})};
  }

  const Profile& profile() const override { return profile_; }

 private:
  static constexpr size_t kMaxTableBytes = 16 << 20;

  absl::Status Inspect(const fs::path& output_dir) {
    ASSIGN_OR_RETURN(Inspection inspection, InspectProfile(output_dir, settings_, tables_));
    profile_.device_ids = std::move(inspection.device_ids);
    profile_.metrics = std::move(inspection.metrics);
    for (const double time_us : inspection.samples_us) profile_.samples.Add(time_us);
    return inspection.duration_us.status();
  }

  const v1::Reader settings_;
  std::string tables_;
  Profile profile_;
};

}  // namespace

std::unique_ptr<ProfileReader> MakeProfileReader(const v1::Job::Measure& measure) {
  if (measure.has_reader()) return std::make_unique<ProfilerFileReader>(measure.reader());
  return std::make_unique<TimeLineReader>();
}

}  // namespace tuner
