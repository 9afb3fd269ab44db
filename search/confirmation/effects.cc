#include "search/confirmation/effects.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "search/confirmation/repeats.h"

namespace tuner {
namespace {

constexpr size_t kLeastConfigurations = 8;
constexpr double kAlike = 0.05;
constexpr size_t kLeastChanges = 3;
constexpr double kNoDifference = 0.01;
// On a device that is noisier than this, a real effect could hide in the noise.
constexpr double kMostNoiseExcused = 0.10;
constexpr double kMostNoiseOfOneParameter = 0.03;

double Spread(const std::vector<double>& times_us) {
  const auto [least, most] = std::ranges::minmax(times_us);
  return most / least - 1;
}

// How far apart the timings of one configuration usually lie.
double Noise(const std::vector<Timed>& measured) {
  std::vector<double> spreads;
  for (const Timed& one : measured) {
    if (one.times_us.size() > 1) spreads.push_back(Spread(one.times_us));
  }
  return spreads.empty() ? 0 : std::min(Median(spreads), kMostNoiseExcused);
}

std::optional<std::string> WarnOfParameter(const std::string& name,
                                           const std::vector<Timed>& measured, double tolerance) {
  std::map<std::string, std::vector<const Timed*>> alike_otherwise;
  // Those that have not been compared with another value yet.
  std::set<std::string> uncompared;
  for (const Timed& one : measured) {
    uncompared.insert(CanonicalText(*one.configuration.Find(name)));
    Values others = one.configuration;
    others.Set(name, false);
    alike_otherwise[others.Identity()].push_back(&one);
  }
  size_t changes = 0;
  double widest = 0;
  for (const auto& [others, group] : alike_otherwise) {
    std::vector<double> times_us;
    for (const Timed* one : group) {
      if (!one->times_us.empty()) times_us.push_back(Median(one->times_us));
    }
    if (times_us.empty()) continue;
    if (times_us.size() < group.size()) return std::nullopt;
    if (group.size() == 1) continue;
    for (const Timed* one : group) uncompared.erase(CanonicalText(*one->configuration.Find(name)));
    changes += times_us.size() - 1;
    widest = std::max(widest, Spread(times_us));
  }
  if (changes < kLeastChanges || !uncompared.empty() || widest > tolerance) return std::nullopt;
  return fmt::format(
      "the parameter {} seems to change nothing: {} changes of it alone moved the time by at most "
      "{:.1f}%. Does it reach the code that runs?",
      name, changes, 100 * widest);
}

}  // namespace

std::optional<std::string> WarnIfAllAlike(const std::vector<Timed>& measured) {
  std::vector<double> times_us;
  for (const Timed& one : measured) {
    if (!one.times_us.empty()) times_us.push_back(Median(one.times_us));
  }
  if (times_us.size() < kLeastConfigurations) return std::nullopt;
  if (Spread(times_us) > std::max(kAlike, Noise(measured))) return std::nullopt;
  return fmt::format(
      "all {} configurations time alike, within {:.1f}%. Do the parameters reach the code that "
      "runs?",
      times_us.size(), 100 * Spread(times_us));
}

std::optional<std::string> WarnIfNoiseHidesGain(const v1::Verdict& verdict, double tolerance) {
  double fastest_us = verdict.time_us();
  for (const v1::Verdict::Finalist& one : verdict.finalists()) {
    if (one.outcome() != v1::OUTCOME_OK || one.round_times_us().empty()) continue;
    fastest_us =
        std::min(fastest_us, Median({one.round_times_us().begin(), one.round_times_us().end()}));
  }
  const double gain = verdict.baseline_time_us() / fastest_us - 1;
  if (!verdict.has_speedup() || verdict.noise() <= std::max(gain, tolerance)) return std::nullopt;
  return fmt::format(
      "the noise, {:.1f}%, is larger than the best gain, {:.1f}%. A quieter device or more samples "
      "would show smaller gains",
      100 * verdict.noise(), 100 * gain);
}

std::vector<std::string> WarnOfNoEffect(const std::vector<Timed>& measured) {
  if (const auto warning = WarnIfAllAlike(measured)) return {*warning};
  std::vector<std::string> warnings;
  if (measured.empty()) return warnings;
  const double tolerance = std::clamp(Noise(measured), kNoDifference, kMostNoiseOfOneParameter);
  for (const std::string& name : measured.front().configuration.Names()) {
    if (const auto warning = WarnOfParameter(name, measured, tolerance)) {
      warnings.push_back(*warning);
    }
  }
  return warnings;
}

}  // namespace tuner
