// Describes a configuration on a case to the model: its values, and what follows from them.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "search/models/derived_features.h"
#include "search/models/encoder.h"
#include "search/models/estimate.h"
#include "search/models/facts.h"

namespace tuner {

struct Description {
  FeatureRows rows;
  // For each point, the fraction of the best speed that the estimate gives it; 0 without one.
  std::vector<float> beliefs;
};

// The belief is a feature too, so the model learns how far to trust it. Not thread-safe.
class Describer {
 public:
  // `space` is that of any of the cases, and outlives the describer.
  Describer(const Space& space, const std::optional<Estimate>& estimate);
  Describer(const Describer&) = delete;

  // Members are numbered from 0. `space` outlives the describer, and may be another case's.
  void AddMember(const Space& space, const Values& case_values);
  void RemoveLastMember();
  // Without an estimate, a tiled kernel gets one of ours once its members allow that.
  void GuessEstimate();
  void NoteFacts(const Point& point, const BuildFacts& facts) { facts_.Note(point, facts); }
  // Fits the estimate and the facts. Earlier descriptions and features are out of date after it.
  void Fit(std::span<const EstimateModel::Timing> timings);

  const Encoder& encoder() const { return encoder_; }
  const std::vector<Feature>& features() const { return features_; }
  bool has_estimate() const { return estimate_.has_value(); }
  void Append(size_t member, const Point& point, Description& description);

 private:
  struct Member {
    const Space* space = nullptr;
    Values case_values;
    // The estimate's least logarithm in the space, once it is known.
    std::optional<double> lowest;
  };

  void Adopt(const Estimate& estimate);
  double BeliefIn(size_t member, const Point& point);

  Encoder encoder_;
  DerivedFeatures derived_;
  FactModel facts_;
  // Those of the facts come last.
  std::vector<Feature> features_;
  std::optional<EstimateModel> estimate_;
  std::deque<Member> members_;
};

}  // namespace tuner
