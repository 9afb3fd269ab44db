#include "search/models/history.h"

#include <algorithm>
#include <cmath>

#include "search/models/thinning.h"
#include "search/space/nearby.h"

namespace tuner {
namespace {

constexpr size_t kMaxKept = 32;
constexpr size_t kMaxHeard = 12;
constexpr size_t kMaxPoints = 100000;
constexpr size_t kMaxModelRows = 100;
constexpr size_t kLeaders = 8;
// Distances, in doublings of a size.
constexpr double kOtherValue = 2;
constexpr double kOtherDevice = 2;
constexpr double kOtherRevision = 0.5;
// A source's weight falls with this power of 1 + its distance.
constexpr double kFalloff = 3;
// With this many trials a source counts half, and with fewer its model's worth cannot be judged.
constexpr double kHalfMature = 15;
// The share of its own results that a source's model must explain to count for more than the
// least, and in full. The least still has its winner tried, which may be a lone spike.
constexpr double kLeastExplained = 0.1;
constexpr double kWellExplained = 0.3;
constexpr double kLeastCoherence = 0.05;
// Far from its trials a source is thought as slow as this share of the way down its results.
constexpr double kUnseenRank = 0.8;
// How far the weights' priors move toward the sources' weights, in their logarithms.
constexpr double kTransfer = 0.9;

double SquaredDistance(double a, double b) {
  if (a == b) return 0;
  return std::pow(a > 0 && b > 0 ? std::log2(a / b) : kOtherValue, 2);
}

double SquaredDistance(const Value& a, const Value& b) {
  if (AsNumber(a) && AsNumber(b)) return SquaredDistance(*AsNumber(a), *AsNumber(b));
  const auto* first = std::get_if<IntList>(&a);
  const auto* second = std::get_if<IntList>(&b);
  if (first == nullptr || second == nullptr || first->size() != second->size()) {
    return Gap(a, b) * kOtherValue * kOtherValue;
  }
  double sum = 0;
  for (size_t i = 0; i < first->size(); ++i) {
    sum += SquaredDistance(static_cast<double>((*first)[i]), static_cast<double>((*second)[i]));
  }
  return sum;
}

// The same in any order of names.
size_t HashOf(const Values& configuration) {
  size_t sum = 0;
  for (const auto& [name, value] : configuration) {
    sum += std::hash<std::string>()(name) * (std::hash<std::string>()(CanonicalText(value)) | 1);
  }
  return sum;
}

}  // namespace

double CaseRemoteness(const Values& a, const Values& b) {
  double sum = 0;
  for (const auto& [name, value] : a) {
    const Value* other = b.Find(name);
    sum += other != nullptr ? SquaredDistance(value, *other) : kOtherValue * kOtherValue;
  }
  for (const auto& [name, value] : b)
    sum += a.Find(name) == nullptr ? kOtherValue * kOtherValue : 0;
  return std::sqrt(sum);
}

History::Search* History::Admit(const Source& source) {
  if (const auto known = searches_.find(source.id); known != searches_.end()) return &known->second;
  const double distance = CaseRemoteness(space_.case_values(), source.case_values) +
                          (source.same_device ? 0 : kOtherDevice) +
                          (source.same_revision ? 0 : kOtherRevision);
  if (searches_.size() >= kMaxKept) {
    // One that is heard stays until Refresh has replaced it.
    const auto spare_distance = [&](const auto& each) {
      const bool heard = std::ranges::count(heard_, each.first, &Heard::id) > 0;
      return heard ? -1 : each.second.distance;
    };
    const auto farthest = std::ranges::max_element(searches_, {}, spare_distance);
    if (farthest->second.distance <= distance) return nullptr;
    searches_.erase(farthest);
  }
  return &(searches_[source.id] = {.distance = distance});
}

void History::Learn(const Source& source, const Values& configuration,
                    const Observation& observation) {
  if (observation.kind == Observation::Kind::kUnknown) return;
  Record record;
  Point point;
  bool shares_a_parameter = false;
  for (const Parameter& parameter : space_.parameters()) {
    const Value* value = configuration.Find(parameter.name);
    // Where the source lacks a parameter, its model never sees it vary and so ignores it.
    const auto index = value != nullptr ? ClosestIndex(parameter, *value) : 0;
    if (!index) return;
    point.push_back(*index);
    record.exact = record.exact && (value == nullptr || Gap(*value, parameter.values[*index]) == 0);
    shares_a_parameter = shares_a_parameter || value != nullptr;
  }
  const bool failed = observation.kind == Observation::Kind::kFailed;
  // That a value beyond this space fails says little about the closest one in it.
  if (!shares_a_parameter || (failed && !record.exact)) return;
  Search* search = Admit(source);
  if (search == nullptr || search->records.size() >= kMaxPoints) return;

  record.hash = HashOf(configuration);
  record.speed = failed ? 0 : 1 / observation.time_us;
  std::vector<Record>& records = search->records[point];
  std::erase_if(records, [&](const Record& old) { return old.hash == record.hash; });
  records.push_back(record);
  ++search->changes;
  changed_ = true;
}

double History::SpeedOf(const std::vector<Record>& records) {
  const auto merit = [](const Record& record) { return std::pair(record.exact, record.speed); };
  return std::ranges::max(records, {}, merit).speed;
}

void History::Model(Search& search, const Encoder& encoder) {
  // Most changes leave the model good enough, unless they change the source's best.
  std::vector<std::pair<double, const Point*>> ranked;
  for (const auto& [point, records] : search.records) ranked.emplace_back(SpeedOf(records), &point);
  const double top_speed = std::ranges::max(ranked).first;
  if (top_speed == search.top_speed && search.changes * 5 < ranked.size()) return;
  search.changes = 0;
  search.top_speed = top_speed;
  search.reliability = 0;
  if (top_speed == 0) return;

  // Ties go by a hash, so that thinning takes no side among failures.
  std::ranges::sort(ranked, [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first > b.first : PointHash()(*a.second) < PointHash()(*b.second);
  });
  const auto count = static_cast<double>(ranked.size());
  search.leaders.clear();
  for (size_t i = 0; i < std::min(kLeaders, ranked.size()); ++i) {
    search.leaders.push_back(*ranked[i].second);
  }
  // Where most trials are many times slower than the best, plain fractions are a lone spike.
  const auto running =
      std::ranges::count_if(ranked, [](const auto& each) { return each.first > 0; });
  search.power = 1 / std::max(1.0, std::log(top_speed / ranked[running / 2].first));
  const auto flattened = [&](double speed) { return std::pow(speed / top_speed, search.power); };
  search.level = std::min(flattened(ranked[static_cast<size_t>(count * kUnseenRank)].first), 0.5);
  search.scale = (1 - search.level) / 2;

  FeatureRows rows;
  std::vector<double> targets;
  for (const auto& [speed, point] : Thinned(ranked, kMaxModelRows)) {
    encoder.Append(*point, rows);
    targets.push_back((flattened(speed) - search.level) / search.scale);
  }
  std::vector<Feature> priors = encoder.features();
  for (size_t f = 0; f < priors.size() && count >= kHalfMature; ++f) {
    bool varies = false;
    for (size_t i = f; i < rows.size(); i += priors.size()) varies = varies || rows[i] != rows[f];
    if (!varies) priors[f].weight = 0;
  }
  search.model.emplace(FitCovariance(priors, rows, targets), rows, targets);
  const double coherence =
      (search.model->explained() - kLeastExplained) / (kWellExplained - kLeastExplained);
  search.reliability = count / (count + kHalfMature) *
                       (count < kHalfMature ? 1 : std::clamp(coherence, kLeastCoherence, 1.0));
}

bool History::Refresh(const Encoder& encoder) {
  if (!changed_) return false;
  changed_ = false;
  std::vector<Heard> ranked;
  for (const auto& [id, search] : searches_) {
    const auto count = static_cast<double>(search.records.size());
    ranked.push_back({id, count / (count + kHalfMature) / std::pow(1 + search.distance, kFalloff)});
  }
  std::ranges::stable_sort(ranked, std::greater(), &Heard::weight);
  ranked.resize(std::min(ranked.size(), kMaxHeard));

  heard_.clear();
  confidence_ = 0;
  double total = 0;
  for (const Heard& each : ranked) {
    Search& search = searches_.at(each.id);
    if (search.changes > 0) Model(search, encoder);
    if (search.reliability == 0) continue;
    heard_.push_back({each.id, search.reliability / std::pow(1 + search.distance, kFalloff)});
    total += heard_.back().weight;
    confidence_ = std::max(confidence_, search.reliability);
  }
  for (Heard& each : heard_) each.weight /= total;
  return true;
}

std::vector<SourcePrediction> History::Predictions(std::span<const Point> points,
                                                   const Encoder& encoder) const {
  std::vector<SourcePrediction> predictions;
  for (const auto& [id, weight] : heard_) {
    const Search& search = searches_.at(id);
    SourcePrediction prediction{weight, std::vector<float>(points.size())};
    std::vector<size_t> unmeasured;
    FeatureRows rows;
    for (size_t i = 0; i < points.size(); ++i) {
      if (const auto found = search.records.find(points[i]); found != search.records.end()) {
        prediction.fractions[i] = std::min(SpeedOf(found->second) / search.top_speed, 1.0);
      } else {
        unmeasured.push_back(i);
        encoder.Append(points[i], rows);
      }
    }
    const std::vector<float> predicted = search.model->Predict(rows);
    for (size_t i = 0; i < unmeasured.size(); ++i) {
      // Never quite as good as what was measured to be the best.
      const double flattened = std::clamp(search.level + search.scale * predicted[i], 0.0, 0.999);
      prediction.fractions[unmeasured[i]] = std::pow(flattened, 1 / search.power);
    }
    predictions.push_back(std::move(prediction));
  }
  return predictions;
}

std::vector<Feature> History::Priors(const Encoder& encoder) const {
  std::vector<Feature> priors = encoder.features();
  for (const Heard& each : heard_) {
    const std::vector<Feature>& fitted =
        searches_.at(each.id).model->covariance_function().features;
    for (size_t f = 0; f < priors.size(); ++f) {
      if (fitted[f].weight == 0) continue;
      priors[f].weight *= std::pow(fitted[f].weight / encoder.features()[f].weight,
                                   kTransfer * confidence_ * each.weight);
    }
  }
  return priors;
}

std::vector<Point> History::Leaders() const {
  std::vector<Point> leaders;
  for (const Heard& each : heard_) {
    const std::vector<Point>& own = searches_.at(each.id).leaders;
    leaders.insert(leaders.end(), own.begin(), own.end());
  }
  return leaders;
}

}  // namespace tuner
