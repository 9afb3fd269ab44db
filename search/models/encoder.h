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
  // How many of its values are not powers of two, in parameters that have both kinds.
  int OddSizes(const Point& point) const;

 private:
  // A feature's value for each value of one parameter.
  struct Table {
    size_t parameter = 0;
    std::vector<float> values;
    bool marks_powers = false;
  };

  void AddParameter(size_t index, const Parameter& parameter, double scale);
  // Scales the values to span -0.5 to 0.5. Leaves out a feature that never changes.
  void AddNumeric(Table table, double weight);

  std::vector<Feature> features_;
  std::vector<Table> tables_;
};

}  // namespace tuner
