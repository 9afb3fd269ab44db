// What is believed of a configuration before it is measured, from history and from the estimate.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "search/models/encoder.h"
#include "search/models/estimate.h"
#include "search/models/history.h"

namespace tuner {

// Some points, as the model of a search sees them.
struct Description {
  void Append(const Description& more);

  // The encoder's features, and then the guide's.
  FeatureRows rows;
  // For each point, the fraction of the best speed that it is believed to reach; 0 with no
  // guidance.
  std::vector<float> beliefs;
  // What each source of history says.
  std::vector<SourcePrediction> predictions;
};

// Beliefs and predictions become features, so the model learns how far to trust each of them.
class Guide {
 public:
  // `space` outlives the guide.
  Guide(const Space& space, const std::optional<Estimate>& estimate);

  const Encoder& encoder() const { return encoder_; }
  History& history() { return history_; }

  // Takes in new history, and fits the estimate to the trials and scales it to the candidates.
  // Says whether earlier descriptions and features are out of date.
  bool Refresh(std::span<const Point> timed, std::span<const double> log_times,
               std::span<const Point> candidates);

  std::vector<Feature> Features() const;
  Description Describe(std::span<const Point> points);
  // From 0, for no guidance, to 1.
  double confidence() const { return estimate_ ? 1 : history_.confidence(); }

 private:
  Encoder encoder_;
  History history_;
  std::optional<EstimateModel> estimate_;
  // The estimate's least logarithm among the candidates, once it is known.
  std::optional<double> lowest_estimate_;
};

}  // namespace tuner
