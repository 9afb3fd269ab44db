// How cases differ.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "search/models/gaussian_process.h"
#include "search/models/observation.h"

namespace tuner {

// How unalike two cases are: the distance between the base-2 logarithms of their sizes, lists
// item by item. Any other difference counts as a factor of four.
double CaseRemoteness(const Values& a, const Values& b);

// The size that spans the most doublings among the cases, as an expression reads it: `tokens`, or
// `shape[0]`. Nothing if none varies.
std::optional<std::string> MostVariedSize(std::span<const Values> cases);

// A number that varies among the cases gives its base-2 logarithm, and a list one for each item. A
// text, a bool, the length of a list, the device and the revision are the same or different.
class CaseEncoder {
 public:
  CaseEncoder() = default;
  explicit CaseEncoder(std::span<const Source> cases);

  // Empty for one case, and never for more.
  const std::vector<Feature>& features() const { return features_; }
  // It need not be one of the cases.
  std::vector<float> Encode(const Source& source) const;

 private:
  std::vector<Feature> features_;
  // For each feature: what it is of, and its value in a case that lacks that.
  std::vector<std::pair<std::string, float>> columns_;
};

}  // namespace tuner
