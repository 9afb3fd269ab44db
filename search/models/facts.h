// What builds have reported of themselves, such as registers or spills, and what others would.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "search/models/encoder.h"
#include "search/models/observation.h"

namespace tuner {

// Most such facts are close to a product of powers of the sizes, so a build that has not been made
// gets them from a ridge regression among the logarithms.
class FactModel {
 public:
  // Both outlive the model.
  FactModel(const Space& space, const Encoder& encoder) : space_(space), encoder_(encoder) {}

  void Note(const Point& point, const BuildFacts& facts);
  // Chooses the facts that are features, and fits them to the builds so far.
  void Fit();

  size_t size() const { return fits_.size(); }
  // A value for each feature. `encoded` is the encoder's row for the point.
  void Append(const Point& point, const float* encoded, FeatureRows& rows) const;

 private:
  struct Build {
    Point point;
    // Their logarithms.
    BuildFacts facts;
  };

  struct FactFit {
    std::string name;
    // Among the builds so far.
    double lowest = 0;
    double range = 1;
    // For each of the encoder's features, and then the intercept.
    std::vector<double> slopes;
  };

  const Space& space_;
  const Encoder& encoder_;
  // By Space::BuildOf.
  std::unordered_map<size_t, Build> builds_;
  std::vector<FactFit> fits_;
};

}  // namespace tuner
