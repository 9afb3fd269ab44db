// What other searches say about this space's configurations.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "search/models/encoder.h"
#include "search/models/gaussian_process.h"
#include "search/models/observation.h"
#include "search/space/space.h"

namespace tuner {

// One source's or one formula's view of some points.
struct SourcePrediction {
  // Its share of the say; those of one history sum to 1.
  double weight = 0;
  // For each point, the fraction of the best speed that it reaches: 0 to 1.
  std::vector<float> fractions;
};

// How unalike two cases are: the distance between the base-2 logarithms of their sizes, lists
// item by item. Any other difference counts as a factor of four.
double CaseRemoteness(const Values& a, const Values& b);

// Keeps the nearest sources, and gives each a model that fills in what it did not measure.
class History {
 public:
  // `space` outlives the history.
  explicit History(const Space& space) : space_(space) {}

  // As Strategy::Learn.
  void Learn(const Source& source, const Values& configuration, const Observation& observation);

  // Takes in what was learnt since the last call, and says whether that changed anything.
  bool Refresh(const Encoder& encoder);

  // One for each source that is worth hearing.
  std::vector<SourcePrediction> Predictions(std::span<const Point> points,
                                            const Encoder& encoder) const;
  // From 0 for no history to 1 for a source that is rich and hangs together.
  double confidence() const { return confidence_; }
  // The encoder's features, with their weights moved toward what mattered in those sources.
  std::vector<Feature> Priors(const Encoder& encoder) const;
  // The fastest points of each such source. They need not be legal here.
  std::vector<Point> Leaders() const;

 private:
  struct Record {
    // Of the whole configuration, several of which may fall on one point of this space.
    size_t hash = 0;
    // No value had to be replaced by the closest one.
    bool exact = true;
    // 1 over the time; 0 for a failure.
    double speed = 0;
  };

  struct Search {
    double distance = 0;
    std::unordered_map<Point, std::vector<Record>, PointHash> records;
    // Since the model was made.
    size_t changes = 0;

    double top_speed = 0;
    std::vector<Point> leaders;
    std::optional<Regression> model;
    // The model gives (fraction ** power - level) / scale.
    double power = 1;
    double level = 0;
    double scale = 1;
    double reliability = 0;
  };

  // A source that has a say.
  struct Heard {
    std::string id;
    double weight = 0;
  };

  static double SpeedOf(const std::vector<Record>& records);
  static void Model(Search& search, const Encoder& encoder);
  // Null if there is no room for a source so far away.
  Search* Admit(const Source& source);

  const Space& space_;
  std::map<std::string, Search> searches_;
  std::vector<Heard> heard_;
  double confidence_ = 0;
  bool changed_ = false;
};

}  // namespace tuner
