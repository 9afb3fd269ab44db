// Picks the winner of a search from fresh, interleaved repeats, so that luck during the search
// counts for nothing.
//
// It is a race. Each repeat times, in a shuffled order, only those whose result can still change
// the verdict. A finalist leaves when little is lost by not taking it. The leader then has to beat
// the baseline in a test that allows for its being the best of several, and for repeated looks.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "common/values/value.h"
#include "search/confirmation/repeats.h"
#include "search/statistics/random.h"
#include "tuner/v1/trial.pb.h"

namespace tuner {

class Confirmation {
 public:
  struct Candidate {
    Values configuration;
    // What the search measured.
    double time_us = 0;
  };

  struct Options {
    size_t finalists = 3;
    // How often the winner is checked and timed.
    int rounds = 5;
    // A smaller share of the time is not worth further repeats.
    double tolerance = 0.01;
    // Every candidate runs in every repeat, since its own time is wanted.
    bool times_all = false;
    // The winner must also run in a worker that has run nothing else.
    bool has_worker = false;
    std::optional<Values> baseline;
    // False for a baseline that once failed a check: it is then only the yardstick.
    bool baseline_may_win = true;
    bool has_reference = false;
    uint64_t seed = 0;
  };

  struct Run {
    // For the reference, the configuration in whose build it runs.
    Values configuration;
    bool is_reference = false;
    // From 1.
    int round = 0;
    bool is_first_of_entrant = false;
    bool in_fresh_worker = false;
  };

  // `candidates` does not hold the baseline.
  Confirmation(std::vector<Candidate> candidates, Options options);
  Confirmation(const Confirmation&) = delete;

  // The run to make now, or nothing once the confirmation is over.
  std::optional<Run> Next() const;
  // The result of that run. Any outcome but `ok` drops the entrant.
  void Record(v1::Outcome outcome, double time_us, bool checked);
  // The time is up: from now on, only the runs without which there is no verdict.
  void Hurry() { hurried_ = true; }
  // About how many runs are still to come.
  int RunsLeft() const;
  static int UsualRuns(const Options& options);

  // Once it is over: the verdict without its id, key and date, or nothing if all failed.
  std::optional<v1::Verdict> Result() const;

 private:
  struct Entrant {
    Values configuration;
    double search_time_us = 0;
    std::vector<double> times_us;
    bool entered = false;
    // It lost, and returns only if the leader turns out clearly slower.
    bool dropped = false;
    v1::Outcome outcome = v1::OUTCOME_OK;
    bool always_checked = true;
    bool ran_fresh = false;

    bool alive() const { return entered && outcome == v1::OUTCOME_OK; }
    int timings() const { return static_cast<int>(times_us.size()); }
  };

  struct Turn {
    Entrant* entrant;
    bool fresh = false;
  };

  std::span<Entrant> candidates() { return std::span(entrants_).first(candidate_count_); }
  void StartAgainInFreshWorkers();
  void PlanRepeat();
  void ChooseLeader();
  void EnterCandidates();
  bool StillContends(Entrant& rival);
  // Adds the turns that the leader and the baseline need.
  void PlanFinal();
  TimingNoise Noise() const;
  Ratio LeadersGain() const;
  const Entrant* Winner() const;
  int LeastRepeats() const;

  Options options_;
  Random random_;
  // The candidates, fastest first; then the baseline and the reference. It never grows.
  std::vector<Entrant> entrants_;
  size_t candidate_count_;
  // Null where there is none, or it has failed.
  Entrant* leader_ = nullptr;
  Entrant* baseline_ = nullptr;
  Entrant* reference_ = nullptr;
  std::deque<Turn> turns_;
  int repeat_ = 0;
  int runs_ = 0;
  int late_entries_ = 0;
  int extensions_ = 0;
  bool hurried_ = false;
  // A finalist was slower in a fresh worker, so only such runs count.
  bool only_fresh_ = false;
};

}  // namespace tuner
