// A search's progress on stderr: one live line on a terminal, and a line per trial in a pipe.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/scheduler/scheduler.h"

namespace tuner {

class Progress : public SearchObserver {
 public:
  explicit Progress(v1::Budget budget);
  // Wipes the live line.
  ~Progress() override;

  void OnCase(const CaseSearch& search) override { cases_.push_back(&search); }
  void OnTrial(const CaseSearch& search, const v1::Trial& trial) override;
  void OnNotice(const std::string& text) override;
  void OnTick(std::optional<double> seconds_left) override {
    seconds_left_ = seconds_left;
    Redraw();
  }

 private:
  std::string TrialLine(const CaseSearch& search, const v1::Trial& trial) const;
  std::string LiveLine() const;
  // Over all cases: those that are done, and the most that there will be.
  std::pair<int64_t, int64_t> TrialsInAll() const;
  void Redraw();
  void Wipe() const;

  v1::Budget budget_;
  bool live_;
  std::optional<double> seconds_left_;
  std::vector<const CaseSearch*> cases_;
  // The case of the newest trial, whose best is shown.
  const CaseSearch* shown_ = nullptr;
  int repeat_ = 0;
};

// "2 build_failed, 1 wrong_result", or empty if all are `ok`.
std::string DescribeFailures(const std::map<v1::Outcome, int>& outcomes);

}  // namespace tuner
