#include "runners/trial/step.h"

#include <absl/strings/str_replace.h>
#include <re2/re2.h>
#include <unistd.h>

#include <cstring>
#include <deque>

#include "common/text/text.h"
#include "runners/trial/ascend_texts.h"

namespace tuner {
namespace {

// How much of a long line is quoted before the match.
constexpr size_t kLeadBytes = 200;

// Finds the first line that matches a pattern.
class LineSearch {
 public:
  explicit LineSearch(const std::string& pattern) : in_line_(pattern, RE2::Quiet) {
    // With these the pattern would mean something else among several lines than in one.
    static const RE2 text_anchors(R"(\\[Az]|\(\?\w*-\w*m)");
    if (RE2::PartialMatch(pattern, text_anchors)) return;
    RE2::Options options(RE2::Quiet);
    options.set_never_nl(true);
    in_batch_.emplace("(?m)" + pattern, options);
  }

  void Read(const Lines& lines) {
    if (found_) return;
    const std::string_view text = lines.text;
    if (!lines.whole()) {
      // The byte left out at a cut end keeps ^, $ and \b from matching there.
      return Try(text, lines.starts_line ? 0 : 1, text.size() - (lines.ends_line ? 0 : 1));
    }
    if (in_batch_ && in_batch_->ok() && !RE2::PartialMatch(text, *in_batch_)) return;
    for (size_t start = 0; start <= text.size() && !found_;) {
      const size_t length = std::min(text.find('\n', start), text.size()) - start;
      Try(text.substr(start, length), 0, length);
      start += length + 1;
    }
  }

  const std::optional<std::string>& found() const { return found_; }

 private:
  void Try(std::string_view line, size_t from, size_t to) {
    re2::StringPiece match;
    if (!in_line_.Match(line, from, to, RE2::UNANCHORED, &match, 1)) return;
    const size_t at = match.data() - line.data();
    found_ = OneLine(line.substr(at - std::min(at, kLeadBytes)));
  }

  RE2 in_line_;
  // Rules out a whole batch of lines in one pass.
  std::optional<RE2> in_batch_;
  std::optional<std::string> found_;
};

// Finds the first line that holds a fixed text, at many times a pattern's speed.
class TextSearch {
 public:
  explicit TextSearch(std::string_view wanted) : wanted_(wanted) {}

  void Read(const Lines& lines) {
    if (found_) return;
    const std::string_view text = lines.text;
    const void* match = memmem(text.data(), text.size(), wanted_.data(), wanted_.size());
    if (match == nullptr) return;
    const size_t at = static_cast<const char*>(match) - text.data();
    const size_t start = std::max(text.rfind('\n', at) + 1, at - std::min(at, kLeadBytes));
    found_ = OneLine(text.substr(start, text.find('\n', at) - start));
  }

  const std::optional<std::string>& found() const { return found_; }

 private:
  std::string_view wanted_;
  std::optional<std::string> found_;
};

// All that is looked for in one step's output.
class Findings {
 public:
  explicit Findings(const StepRequest& request) : request_(request) {
    for (const auto& rule : request.job.outcome_rules()) rules_.emplace_back(rule.pattern());
    if (request.on_ascend) {
      for (const KnownText& text : kAscendTexts) ascend_texts_.emplace_back(text.pattern);
    }
    if (request.check == nullptr) return;
    if (!request.check->pass_pattern().empty()) pass_.emplace(request.check->pass_pattern());
    if (!request.check->fail_pattern().empty()) fail_.emplace(request.check->fail_pattern());
  }

  void Read(const Lines& lines) {
    for (LineSearch& rule : rules_) rule.Read(lines);
    for (LineSearch& text : ascend_texts_) text.Read(lines);
    if (pass_) pass_->Read(lines);
    if (fail_) fail_->Read(lines);
    for (TextSearch* text : {&disk_full_, &compiler_signal_, &undefined_, &error_}) {
      text->Read(lines);
    }
  }

  void AddTo(StepReport& report) const {
    for (size_t index = 0; index < rules_.size() && !report.rule; ++index) {
      if (!rules_[index].found()) continue;
      report.rule = {request_.job.outcome_rules(index).outcome(), *rules_[index].found()};
    }
    AddAscendTexts(report);
    if (pass_ && !pass_->found()) report.missed_pass_pattern = request_.check->pass_pattern();
    if (fail_) report.fail_line = fail_->found();
    report.disk_full_line = disk_full_.found();
    report.compiler_signal_line = compiler_signal_.found();
    if (!report.ending.Succeeded()) report.telling_line = TellingLine(report.result.output());
  }

 private:
  void AddAscendTexts(StepReport& report) const {
    for (size_t index = 0; index < ascend_texts_.size(); ++index) {
      const KnownText& text = kAscendTexts[index];
      auto& match = text.explains_wrong_result ? report.device_fault : report.profiler_complaint;
      if (!match && ascend_texts_[index].found())
        match = {text.outcome, *ascend_texts_[index].found()};
    }
    if (report.ending.Succeeded() && !report.rule && !report.profiler_complaint) return;
    LineSearch missing_cann(kMissingCannPattern);
    missing_cann.Read({report.result.output()});
    report.missing_cann_line = missing_cann.found();
  }

  std::string TellingLine(std::string_view log) const {
    // The linker's own "error:" says only that it failed.
    if (undefined_.found()) return *undefined_.found();
    if (error_.found()) return *error_.found();
    LineSearch complaint(
        R"(^[\w.]*(Error|Exception):|\b(ERROR|FATAL|FAILED)\b|Assertion .* failed|not found$)");
    complaint.Read({log});
    if (complaint.found()) return *complaint.found();
    log = log.substr(0, log.find_last_not_of(" \t\r\n") + 1);
    return OneLine(log.substr(log.rfind('\n') + 1));
  }

  const StepRequest& request_;
  std::deque<LineSearch> rules_;
  std::deque<LineSearch> ascend_texts_;
  std::optional<LineSearch> pass_;
  std::optional<LineSearch> fail_;
  TextSearch disk_full_{"No space left on device"};
  TextSearch compiler_signal_{" signal terminated program"};
  TextSearch undefined_{"undefined reference to"};
  TextSearch error_{"error:"};
};

std::string ShellQuoted(const std::string& text) {
  return fmt::format("'{}'", absl::StrReplaceAll(text, {{"'", R"('\'')"}}));
}

}  // namespace

// The setup line shares the command's shell, so that its variables last. It may end that shell in
// any way, so the sign of its success is a file made after it.
std::vector<std::string> ShellArguments(const std::string& setup, const std::string& command,
                                        const fs::path& setup_done) {
  // Started over SSH, bash would otherwise read ~/.bashrc.
  return {"bash", "--norc", "-c",
          setup.empty() ? command
                        : fmt::format("eval {}; case $? in 0) : >{} ;; *) exit ;; esac\n{}",
                                      ShellQuoted(setup), ShellQuoted(setup_done), command)};
}

absl::StatusOr<StepReport> RunStep(const StepRequest& request) {
  CappedLog log;
  Findings findings(request);
  const auto on_lines = [&](const Lines& lines) {
    findings.Read(lines);
    if (request.on_lines) request.on_lines(lines);
  };
  LineSplitter out(on_lines);
  LineSplitter err(on_lines);

  const fs::path setup_done = request.scratch / (request.name + "-setup-done");
  const std::string& asked = request.step.request();
  Command command{
      .arguments = ShellArguments(request.job.setup(), request.step.command(), setup_done),
      .environment = request.environment,
      .directory = request.workspace,
      .timeout = std::chrono::duration<double>(request.step.timeout_seconds()),
      .locks = request.locks,
      .should_stop = request.should_stop};
  command.environment["PWD"] = request.workspace;
  command.on_output = [&](Stream stream, std::string_view bytes) {
    log.Add(bytes);
    (stream == Stream::kStdout ? out : err).Add(bytes);
    if (request.on_output) request.on_output(bytes);
  };

  StepReport report;
  ASSIGN_OR_RETURN(report.ending,
                   asked.empty() ? RunCommand(command) : request.worker->Ask(asked, command));
  out.Finish(!report.ending.ByItself());
  err.Finish(!report.ending.ByItself());
  report.setup_failed = asked.empty() && !request.job.setup().empty() && report.ending.ByItself() &&
                        access(setup_done.c_str(), F_OK) != 0;
  report.result.set_name(request.name);
  report.result.set_command(asked.empty() ? request.step.command()
                                          : request.job.worker().step().command());
  report.result.set_output(log.Text());
  report.result.set_ending(Describe(report.ending, command.timeout));
  report.result.set_seconds(report.ending.seconds);
  findings.AddTo(report);
  return report;
}

}  // namespace tuner
