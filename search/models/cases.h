// How cases differ.
#pragma once

#include <span>
#include <vector>

#include "search/models/gaussian_process.h"
#include "search/models/observation.h"

namespace tuner {

// How unalike two cases are: the distance between the base-2 logarithms of their sizes, lists
// item by item. Any other difference counts as a factor of four.
double CaseRemoteness(const Values& a, const Values& b);

struct EncodedCases {
  // Empty for one case, and never for more.
  std::vector<Feature> features;
  // For each case.
  std::vector<std::vector<float>> values;
};

// A number that varies gives its base-2 logarithm, and a list one for each item. A text, a bool,
// the length of a list, the device and the revision are the same or different.
EncodedCases EncodeCases(std::span<const Source> cases);

}  // namespace tuner
