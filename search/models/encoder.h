// Describes configurations to a model, from their values alone.
#pragma once

#include <vector>

#include "search/models/gaussian_process.h"
#include "search/space/space.h"

namespace tuner {

// A parameter gives its scaled logarithm, which value it is, and whether that is a power of two.
class Encoder {
 public:
  explicit Encoder(const std::vector<Parameter>& parameters);

  // Never empty.
  const std::vector<Feature>& features() const { return features_; }
  void Append(const Point& point, FeatureRows& rows) const;

 private:
  // One parameter's share of a feature, by value.
  struct Term {
    size_t parameter;
    std::vector<float> values;
  };

  // Scales the sum of the terms to span -0.5 to 0.5. Leaves out a feature that never changes.
  void AddNumeric(std::vector<Term> terms, Feature feature);
  void AddParameter(size_t index, const Parameter& parameter, double scale);

  std::vector<Feature> features_;
  // Each feature is the sum of its terms.
  std::vector<std::vector<Term>> terms_;
};

}  // namespace tuner
