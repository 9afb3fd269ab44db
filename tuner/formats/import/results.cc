#include "tuner/formats/import/results.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <memory>

#include "common/records/outcome.h"
#include "tuner/formats/import/glossary.h"

namespace tuner {

absl::StatusOr<std::string> ReadUnpacked(const fs::path& path, size_t max_bytes) {
  std::error_code ignored;
  if (fs::is_regular_file(path, ignored) && fs::file_size(path, ignored) > max_bytes) {
    return BadInput("it is larger than the limit of {} MiB", max_bytes >> 20);
  }
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) return BadInput("{}", MessageOf(SystemError(errno, "cannot open it")));
  std::string text;
  std::vector<char> chunk(1 << 20);
  for (int count = 0; (count = gzread(file.get(), chunk.data(), chunk.size())) > 0;) {
    if (text.size() + count > max_bytes) {
      return BadInput("it unpacks to more than the limit of {} MiB", max_bytes >> 20);
    }
    text.append(chunk.data(), count);
  }
  int error = Z_OK;
  const std::string_view message = gzerror(file.get(), &error);
  if (error == Z_OK) return text;
  if (error == Z_BUF_ERROR) return BadInput("it is cut off: the gzip stream ends early");
  // zlib puts the path first.
  return BadInput("{}: {}", error == Z_ERRNO ? "cannot read it" : "the gzip stream is damaged",
                  message.substr(message.rfind(' ', message.rfind(": ") + 1) + 1));
}

std::optional<double> MicrosecondsPer(std::string_view unit) {
  // Both the micro sign and the Greek letter; "milisecond" is Kernel Tuner's spelling.
  static const std::map<std::string, double> kUnits = {
      {"ns", 1e-3},        {"nsec", 1e-3},     {"nanos", 1e-3},      {"nanosecond", 1e-3},
      {"us", 1},           {"\u00b5s", 1},     {"\u03bcs", 1},       {"usec", 1},
      {"micros", 1},       {"microsecond", 1}, {"微秒", 1},          {"ms", 1e3},
      {"msec", 1e3},       {"millis", 1e3},    {"millisecond", 1e3}, {"毫秒", 1e3},
      {"milisecond", 1e3}, {"s", 1e6},         {"sec", 1e6},         {"second", 1e6},
      {"秒", 1e6},         {"纳秒", 1e-3}};
  std::string word = absl::AsciiStrToLower(std::string(unit));
  if (word.ends_with("secs") || word.ends_with("seconds")) word.pop_back();
  const auto found = kUnits.find(word);
  return found == kUnits.end() ? std::nullopt : std::optional(found->second);
}

absl::StatusOr<double> ChooseTimeUnit(std::optional<double> stated, std::optional<double> given) {
  if (stated && given && *stated != *given) {
    return BadInput("the file states another unit than --unit does; leave --unit out");
  }
  if (stated || given) return stated ? *stated : *given;
  return BadInput("the time has no unit; give --unit ns, us, ms or s");
}

std::optional<v1::Outcome> FailureNamedBy(std::string_view text) {
  if (const auto ours = ParseOutcome(text); ours.ok()) {
    return *ours == v1::OUTCOME_OK ? std::nullopt : std::optional(*ours);
  }
  const std::vector<std::string> words = EnglishWordsOf(text);
  const auto has = [&](std::initializer_list<std::string_view> stems) {
    return std::ranges::find_first_of(words, stems, [](const std::string& word, auto stem) {
             return word.starts_with(stem);
           }) != words.end();
  };
  const bool is_negated = AnyAmong(words, "no not");
  if (words.size() == 2 && is_negated && has({"error", "fail", "timeout"})) return std::nullopt;
  const bool in_build = has({"compil", "build"});
  if (has({"timeout", "hang", "hung"}) || (has({"time"}) && has({"out"}))) {
    return in_build ? v1::OUTCOME_BUILD_TIMEOUT : v1::OUTCOME_RUN_TIMEOUT;
  }
  if (has({"wrong", "incorrect", "mismatch"}) || (is_negated && has({"correct", "match"})))
    return v1::OUTCOME_WRONG_RESULT;
  if (!has({"fail", "err", "crash", "reject", "abort", "oom", "segfault", "invalid", "killed",
            "exception", "overflow"}) &&
      !(is_negated && has({"pass", "ok", "succe"}))) {
    return std::nullopt;
  }
  if (in_build) return v1::OUTCOME_BUILD_FAILED;
  const bool in_check =
      has({"check", "compar", "precision", "accura", "verif", "correct", "result"});
  return in_check ? v1::OUTCOME_WRONG_RESULT : v1::OUTCOME_RUN_FAILED;
}

void SetTimeOrFailure(double time_us, v1::Trial& trial) {
  if (IsUsableTime(time_us)) {
    trial.set_outcome(v1::OUTCOME_OK);
    trial.set_time_us(time_us);
  } else {
    trial.set_outcome(v1::OUTCOME_RUN_FAILED);
    trial.set_reason("the file has no usable time for it");
  }
}

void SetDateIfAny(const std::string& text, v1::Trial& trial) {
  const std::string date = absl::StrReplaceAll(text, {{" ", "T"}});
  for (const char* format : {"%Y-%m-%dT%H:%M:%E*S%Ez", "%Y-%m-%dT%H:%M:%E*S"}) {
    absl::Time time;
    if (absl::ParseTime(format, date, &time, nullptr) && time > absl::UnixEpoch() &&
        time < absl::FromCivil(absl::CivilYear(9999), absl::UTCTimeZone())) {
      return trial.set_finished_unix_us(absl::ToUnixMicros(time));
    }
  }
}

}  // namespace tuner
