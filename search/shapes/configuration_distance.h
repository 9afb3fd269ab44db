// How unalike two configurations are, with each parameter weighed by how much it moves the time.
#pragma once

#include <span>
#include <vector>

#include "search/shapes/result_table.h"

namespace tuner {

class ConfigurationDistance {
 public:
  // Learns the weights from the cases at these places. The table outlives it and gains nothing.
  ConfigurationDistance(const ResultTable& table, std::span<const size_t> cases);

  // About how far their log times differ on one case; 0 for the same configuration.
  double Gap(ResultTable::Id a, ResultTable::Id b) const;

 private:
  // 1 for a factor of two in a number, or for another text.
  double Step(ResultTable::Id a, ResultTable::Id b, size_t parameter) const;

  size_t width_;
  std::vector<bool> ordered_;
  // Configuration after configuration: a number's logarithm, or else which value it is.
  std::vector<float> places_;
  std::vector<double> weights_;
};

}  // namespace tuner
