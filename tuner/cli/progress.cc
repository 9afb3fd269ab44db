#include "tuner/cli/progress.h"

#include <absl/strings/str_join.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "common/records/outcome.h"
#include "common/records/standing.h"
#include "common/text/text.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

constexpr const char* kWipeLine = "\r\x1b[K";

bool CanRedraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (terminal == nullptr || terminal != std::string("dumb"));
}

size_t TerminalWidth() {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col > 0 ? size.ws_col : 80;
}

// "best 31.40 ms (1.55x)".
std::string DescribeBest(const CaseSearch& search) {
  const CaseLedger::Entry* leader = search.ledger().Leader();
  if (leader == nullptr) return "no result yet";
  const double time_us = TimeOf(leader->standing);
  const std::optional<double> baseline_us = search.ledger().BaselineTime();
  return "best " + FormatTime(time_us) +
         (baseline_us ? fmt::format(" ({:.2f}x)", *baseline_us / time_us) : "");
}

}  // namespace

std::string DescribeFailures(const std::map<v1::Outcome, int>& outcomes) {
  std::vector<std::string> parts;
  for (const auto& [outcome, count] : outcomes) {
    if (outcome != v1::OUTCOME_OK && count > 0) {
      parts.push_back(fmt::format("{} {}", count, NameOf(outcome)));
    }
  }
  return absl::StrJoin(parts, ", ");
}

Progress::Progress(v1::Budget budget) : budget_(std::move(budget)), live_(CanRedraw()) {}

Progress::~Progress() { Wipe(); }

void Progress::Wipe() const {
  if (live_) PrintProgress(kWipeLine);
}

void Progress::Redraw() {
  if (live_) PrintProgress(kWipeLine + LiveLine().substr(0, TerminalWidth() - 1));
}

void Progress::OnNotice(const std::string& text) {
  Wipe();
  PrintNotice(text);
}

void Progress::OnTrial(const CaseSearch& search, const v1::Trial& trial) {
  shown_ = &search;
  repeat_ = static_cast<int>(trial.round());
  if (!live_) {
    PrintProgress(Printable(TrialLine(search, trial)) + "\n");
  } else if (trial.purpose() != v1::PURPOSE_SEARCH && trial.outcome() != v1::OUTCOME_OK) {
    // The live line counts only first measurements, and a later failure is worth knowing of.
    OnNotice(TrialLine(search, trial));
  }
  Redraw();
}

std::string Progress::TrialLine(const CaseSearch& search, const v1::Trial& trial) const {
  const bool is_first = trial.purpose() == v1::PURPOSE_SEARCH;
  std::string line = fmt::format("[{}/{}]", search.ledger().spent(), budget_.trials());
  if (budget_.has_total_trials()) {
    const auto [done, most] = TrialsInAll();
    line = fmt::format("[{}/{}]", done, most);
  }
  if (!is_first) line = "[" + NameOf(trial.purpose()) + "]";
  if (cases_.size() > 1) line += " " + search.plan().study_case().Label() + ":";
  line += " " + NameOf(trial.outcome());
  if (IsUsableTime(trial.time_us())) line += " " + FormatTime(trial.time_us());
  line += "  " + FormatPairs(FromWire(trial.configuration()));
  if (trial.baseline()) line += " (baseline)";
  if (trial.has_step()) line += trial.step().kept() ? " (kept)" : " (rolled back)";
  if (!trial.reason().empty()) line += "  " + trial.reason();
  return is_first ? line + "  | " + DescribeBest(search) : line;
}

std::pair<int64_t, int64_t> Progress::TrialsInAll() const {
  int64_t done = 0;
  int64_t most = 0;
  for (const CaseSearch* search : cases_) {
    done += search->ledger().spent();
    most += std::max(search->most_trials(), search->ledger().spent());
  }
  if (budget_.has_total_trials()) most = std::clamp<int64_t>(budget_.total_trials(), done, most);
  return {done, most};
}

std::string Progress::LiveLine() const {
  if (shown_ == nullptr) return "starting";
  std::map<v1::Outcome, int> outcomes;
  for (const CaseSearch* search : cases_) {
    for (const auto& [outcome, count] : search->ledger().outcomes()) outcomes[outcome] += count;
  }
  const auto [done, most] = TrialsInAll();
  std::vector<std::string> parts = {fmt::format("{}/{} trials", done, most), DescribeBest(*shown_)};
  if (repeat_ > 0) parts.push_back(fmt::format("confirming, repeat {}", repeat_));
  if (seconds_left_) parts.push_back(FormatDuration(*seconds_left_) + " left");
  if (std::string failures = DescribeFailures(outcomes); !failures.empty()) {
    parts.push_back(std::move(failures));
  }
  if (cases_.size() > 1) parts.push_back(Printable(shown_->plan().study_case().Label()));
  return absl::StrJoin(parts, " | ");
}

}  // namespace tuner
