// The workflows that judge rewrites: `tuner judge`, `rollback` and `rounds`.
#pragma once

#include "tuner/study/stored_rounds.h"
#include "tuner/workflows/context.h"

namespace tuner {

// After so many rounds in a row without a gain, it is time to stop.
inline constexpr int kRoundsBeforeStopping = 5;

struct JudgeOptions {
  std::string file;
  std::string label;
  // The ids of the rules of advice that the rewrite follows.
  std::vector<std::string> tries;
  // Configurations to try on each case first.
  std::optional<uint32_t> tune;
  bool keep_no_slower = false;
  bool restart = false;
  RunnerChoice runners;
  std::function<void(int)> on_repeat = [](int) {};
};
struct JudgeSummary {
  v1::Round round;
  int rounds_without_gain = 0;
  // What the step printed, if one failed.
  std::string log;
  // What to do now, a sentence each.
  std::vector<std::string> next;
};
// A rewrite that is rejected is a summary too.
absl::StatusOr<JudgeSummary> JudgeRound(const Context& context, const JudgeOptions& options);

struct RollbackOptions {
  std::string file;
  // A round's name. Default: the accepted one.
  std::optional<std::string> to;
};
struct RollbackSummary {
  v1::Round restored;
  std::vector<std::string> changes;
  // The round that holds what was replaced. None if nothing was.
  std::optional<v1::Round> replaced;
};
absl::StatusOr<RollbackSummary> Rollback(const Context& context, const RollbackOptions& options);

// kNotFound if the working copy has none.
absl::StatusOr<RoundHistory> ListRounds(const Context& context, const std::string& file);

}  // namespace tuner
