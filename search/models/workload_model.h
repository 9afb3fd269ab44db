// One model of the time over cases and configurations.
//
// Its members are the cases of the workload, and after them earlier searches. They share one
// covariance function. A forecast for one member conditions on its own results and on a bounded
// number from the members most like it, so neither time nor memory grows with the workload.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "search/models/cases.h"
#include "search/models/describer.h"
#include "search/models/failure_model.h"
#include "search/models/ledger.h"
#include "search/models/scores.h"

namespace tuner {

// From 1 toward 0, and a half after `half` trials.
inline double Fading(size_t trials, double half) {
  const double share = static_cast<double>(trials) / half;
  return 1 / (1 + share * share);
}

// Pure. Not thread-safe.
class WorkloadModel {
 public:
  // What is expected of points on one member. Valid until the model changes.
  class Forecast {
   public:
    // For each point, the share of speed that trying it should add to the member's best. While the
    // member has no result, the best is the point that is predicted to be.
    std::vector<float> Gains(std::span<const Point> points);
    // Gains then leave out this share of what the best predicted point would add, since a later
    // trial can collect that. So they favour the points that teach something.
    void Defer(double share) { deferred_ = share; }
    // For each point, the fraction of the best speed that it should reach, less a margin.
    std::vector<double> Fractions(std::span<const Point> points);
    // The fastest points of the members that it draws on. They need not be legal here.
    const std::vector<Point>& leaders() const { return leaders_; }
    // It changes when the hyperparameters are fitted anew, and every gain with them.
    size_t generation() const { return model_.generation_; }

   private:
    friend class WorkloadModel;

    Forecast(WorkloadModel& model, size_t member, Posterior posterior)
        : model_(model), member_(member), posterior_(std::move(posterior)) {}
    Description Describe(std::span<const Point> points);
    Prediction Predict(const Description& description, bool with_variances) const;

    WorkloadModel& model_;
    size_t member_;
    Posterior posterior_;
    std::vector<Point> leaders_;
    double best_ = -INFINITY;
    double best_predicted_ = -INFINITY;
    double deferred_ = 0;
    bool has_result_ = false;
  };

  // The spaces have the same parameters. There is at least one.
  WorkloadModel(const std::vector<std::shared_ptr<const Space>>& spaces,
                const std::optional<Estimate>& estimate);

  Ledger& ledger(size_t member) { return members_[member].ledger; }
  Describer& describer() { return describer_; }
  void Record(size_t member, const Point& point, const Observation& observation);
  // One more case of the workload, which shares the first one's space. Call it before Learn.
  void AddCase(Values case_values);
  // As Strategy::Learn.
  void Learn(const Source& source, const Values& configuration, const Observation& observation);

  // Results beyond each member's first time, which says nothing alone.
  size_t Comparisons() const;
  // Takes in what has been recorded. Call it before forecasts.
  void Refresh();
  // `coming` are points that the member is likely to try soon, and count as pending.
  Forecast ForecastFor(size_t member, std::span<const Point> coming);
  // As Forecast::Fractions, for a case that need not be a member.
  std::vector<double> Fractions(const Values& case_values, std::span<const Point> points);

 private:
  struct Member {
    Member(Source from, std::shared_ptr<const Space> space)
        : source(std::move(from)), ledger(std::move(space)) {}

    Source source;
    Ledger ledger;
    CaseTraits traits;
    Scale scale;
    // When its traits were last judged.
    size_t judged_results = 0;
    size_t judged_generation = 0;
    // Of an earlier search: the points that stand in for values which this space lacks.
    std::unordered_set<Point, PointHash> inexact;
  };

  struct Tally {
    float ran = 0;
    float failed = 0;
  };

  // The results that a sample takes from one member.
  struct Share {
    size_t member = 0;
    std::vector<const Ledger::Entry*> entries;
  };

  size_t AddMember(Source source, std::shared_ptr<const Space> space);
  void Encode();
  void FitFailures();
  Scale ScaleOf(size_t member) const;
  // From 1, while the trials are those that an estimate chose, toward 0.
  double Guidance() const;
  void Rescore();
  void Refit();
  void Judge(size_t member);
  Forecast ForecastFor(size_t member, std::span<const Point> coming, size_t most_rows);
  double ChanceOfRunning(const Point& point, const float* row) const;
  // The other members that have a time, most alike first, with their correlations.
  std::vector<std::pair<double, size_t>> Kin(size_t member) const;
  std::vector<Share> Shares(size_t member, size_t most_own, size_t most) const;
  // With `pending`, points of the first member, the sample has rows without targets too.
  Sample SampleOf(const std::vector<Share>& shares, const std::vector<Point>* pending = nullptr);

  std::shared_ptr<const Space> space_;
  size_t cases_;
  std::deque<Member> members_;
  std::map<std::string, size_t> member_of_source_;
  CaseEncoder case_encoder_;
  Describer describer_;
  FailureModel failures_;
  // By Space::BuildOf, over all members on this device.
  std::unordered_map<size_t, Tally> tallies_;
  bool any_failed_ = false;
  CovarianceFunction medians_;
  CovarianceFunction covariance_;
  Standard standard_;
  // A point's predicted target is its mean plus `slope_` times its belief over the usual one.
  double slope_ = 0;
  double usual_belief_ = 0;
  size_t recorded_ = 0;
  // Results of the workload's own cases: how many there are, and when the next fits are due.
  size_t observed_ = 0;
  size_t rescore_at_ = 0;
  size_t refit_at_ = 0;
  size_t generation_ = 0;
};

}  // namespace tuner
