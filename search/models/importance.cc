#include "search/models/importance.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "search/models/encoder.h"
#include "search/models/gaussian_process.h"

namespace tuner {
namespace {

// Fitting costs the cube of the rows.
constexpr size_t kMostRows = 250;
constexpr size_t kMostLevels = 12;
// Settings of the other parameters under which each one is varied.
constexpr size_t kBackgrounds = 120;

bool Precedes(const Value& a, const Value& b) {
  if (AsNumber(a) != AsNumber(b)) return AsNumber(a) < AsNumber(b);
  return a < b;
}

// The values that one parameter was timed with.
struct Axis {
  Parameter parameter;
  // By the value's index.
  std::vector<size_t> level_of;
  // The indices of each level's values.
  std::vector<std::vector<uint32_t>> levels;

  uint32_t IndexOf(const Value& value) const {
    return std::ranges::lower_bound(parameter.values, value, Precedes) - parameter.values.begin();
  }
  uint32_t Middle(size_t level) const { return levels[level][levels[level].size() / 2]; }
};

// Levels of many numbers are equally wide on a logarithmic scale, however the trials crowd.
Axis AxisOf(const std::string& name, const std::vector<Importance::Measured>& measured) {
  Axis axis{.parameter = {.name = name}};
  std::vector<Value>& values = axis.parameter.values;
  for (const Importance::Measured& one : measured) values.push_back(*one.configuration.Find(name));
  std::ranges::sort(values, Precedes);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  const bool numeric = AsNumber(values.front()).has_value();
  const auto place = [&](size_t i) { return numeric ? std::asinh(*AsNumber(values[i])) : 1.0 * i; };
  const double width = (place(values.size() - 1) - place(0)) / kMostLevels;
  const auto bin = [&](size_t i) {
    if (values.size() <= kMostLevels) return i;
    return width > 0 ? std::min<size_t>((place(i) - place(0)) / width, kMostLevels - 1) : 0;
  };
  for (uint32_t i = 0; i < values.size(); ++i) {
    if (i == 0 || bin(i) != bin(i - 1)) axis.levels.emplace_back();
    axis.levels.back().push_back(i);
    axis.level_of.push_back(axis.levels.size() - 1);
  }
  return axis;
}

template <typename Numbers>
std::pair<double, double> MeanAndVariance(const Numbers& numbers) {
  const double mean = std::accumulate(numbers.begin(), numbers.end(), 0.0) / numbers.size();
  double squares = 0;
  for (const double number : numbers) squares += (number - mean) * (number - mean);
  return {mean, squares / numbers.size()};
}

// A Latin hypercube: each level of each axis comes equally often.
std::vector<Point> Backgrounds(const std::vector<Axis>& axes) {
  Random random(1);
  std::vector<Point> points(kBackgrounds);
  for (const Axis& axis : axes) {
    std::ranges::shuffle(points, random);
    for (size_t i = 0; i < points.size(); ++i) {
      points[i].push_back(axis.Middle(i % axis.levels.size()));
    }
  }
  return points;
}

class TimeModel {
 public:
  // `points` are in the order of `measured`, fastest first.
  TimeModel(const std::vector<Parameter>& parameters, const std::vector<Point>& points,
            const std::vector<Importance::Measured>& measured)
      : encoder_(parameters) {
    const size_t count = std::min(points.size(), kMostRows);
    FeatureRows rows;
    std::vector<double> targets;
    for (size_t row = 0; row < count; ++row) {
      const size_t i = row * (points.size() - 1) / (count - 1);
      encoder_.Append(points[i], rows);
      targets.push_back(std::log(measured[i].time_us));
    }
    const auto [mean, variance] = MeanAndVariance(targets);
    mean_ = mean;
    deviation_ = std::sqrt(variance);
    for (double& target : targets) target = (target - mean_) / deviation_;
    const Sample sample = Sample::OfOneCase(std::move(rows), std::move(targets));
    posterior_.emplace(FitCovariance(CovarianceFunction(encoder_.features()), {&sample, 1}),
                       sample);
  }

  double explained() const { return posterior_->Explained(); }

  // Its share is not yet divided by the sum of all, and its levels lack their measured times.
  Importance::Effect Vary(size_t index, const Axis& axis, std::vector<Point> backgrounds) const {
    const size_t width = axis.levels.size();
    FeatureRows rows;
    for (Point& point : backgrounds) {
      for (size_t level = 0; level < width; ++level) {
        point[index] = axis.Middle(level);
        encoder_.Append(point, rows);
      }
    }
    const std::vector<float> predicted = posterior_->Predict(rows, false).means;
    Importance::Effect effect{.parameter = axis.parameter.name};
    std::vector<double> sums(width);
    for (size_t first = 0; first < predicted.size(); first += width) {
      effect.share += MeanAndVariance(std::span(predicted).subspan(first, width)).second;
      for (size_t level = 0; level < width; ++level) sums[level] += predicted[first + level];
    }
    for (size_t level = 0; level < width; ++level) {
      effect.levels.push_back(
          {.first = axis.parameter.values[axis.levels[level].front()],
           .last = axis.parameter.values[axis.levels[level].back()],
           .estimate_us = std::exp(mean_ + deviation_ * sums[level] / backgrounds.size())});
    }
    return effect;
  }

 private:
  Encoder encoder_;
  double mean_ = 0;
  double deviation_ = 1;
  std::optional<Posterior> posterior_;
};

// Goes from the slowest to the fastest, so that each place ends with its fastest.
void AddMeasuredTimes(const std::vector<Importance::Measured>& measured,
                      const std::vector<Axis>& axes, Importance& importance) {
  std::map<std::string, const Axis*> by_name;
  for (const Axis& axis : axes) by_name[axis.parameter.name] = &axis;
  std::vector<Importance::Effect>& effects = importance.effects;
  if (effects.size() > 1) {
    importance.fastest_us.assign(effects[0].levels.size(),
                                 std::vector<std::optional<double>>(effects[1].levels.size()));
  }
  for (auto one = measured.rbegin(); one != measured.rend(); ++one) {
    std::vector<size_t> levels;
    for (Importance::Effect& effect : effects) {
      const Axis& axis = *by_name[effect.parameter];
      levels.push_back(axis.level_of[axis.IndexOf(*one->configuration.Find(effect.parameter))]);
      effect.levels[levels.back()].fastest_us = one->time_us;
    }
    if (effects.size() > 1) importance.fastest_us[levels[0]][levels[1]] = one->time_us;
  }
}

}  // namespace

std::optional<Importance> EstimateImportance(std::vector<Importance::Measured> measured) {
  if (measured.empty()) return std::nullopt;
  const std::vector<std::string> names = measured.front().configuration.Names();
  std::erase_if(measured, [&](const Importance::Measured& one) {
    return !std::ranges::all_of(names, [&](auto& name) { return one.configuration.Find(name); });
  });
  std::ranges::stable_sort(measured, {}, &Importance::Measured::time_us);
  if (measured.size() < Importance::kLeastMeasured ||
      std::log(measured.front().time_us) == std::log(measured.back().time_us)) {
    return std::nullopt;
  }

  std::vector<Axis> axes;
  std::vector<Parameter> parameters;
  std::vector<Point> points(measured.size());
  for (const std::string& name : names) {
    Axis axis = AxisOf(name, measured);
    if (axis.levels.size() < 2) continue;
    for (size_t i = 0; i < points.size(); ++i) {
      points[i].push_back(axis.IndexOf(*measured[i].configuration.Find(name)));
    }
    parameters.push_back(axis.parameter);
    axes.push_back(std::move(axis));
  }
  if (axes.empty()) return std::nullopt;

  const TimeModel model(parameters, points, measured);
  const std::vector<Point> backgrounds = Backgrounds(axes);
  Importance importance{.explained = model.explained()};
  double total = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    total += importance.effects.emplace_back(model.Vary(i, axes[i], backgrounds)).share;
  }
  if (!(total > 0)) return std::nullopt;
  for (Importance::Effect& effect : importance.effects) effect.share /= total;
  std::ranges::stable_sort(importance.effects, std::greater(), &Importance::Effect::share);
  AddMeasuredTimes(measured, axes, importance);
  return importance;
}

}  // namespace tuner
