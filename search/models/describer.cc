#include "search/models/describer.h"

#include <algorithm>
#include <cmath>

namespace tuner {
namespace {

// The medians of the priors: for the belief, a derived feature, a fact of the build, and what a
// configuration does unlike all others.
constexpr double kBeliefWeight = 2;
constexpr double kBeliefEffect = 4;
constexpr double kDerivedWeight = 1.5;
constexpr double kFactWeight = 1;
constexpr double kFactEffect = 1;
constexpr double kQuirk = 0.01;
// Whole numbers up to this are exact as floats.
constexpr size_t kIdentities = size_t{1} << 24;
constexpr size_t kDrawsForLowest = 1000;
// A point that was not drawn may lie below the lowest.
constexpr double kHighestBelief = 1.5;

}  // namespace

Describer::Describer(const Space& space, const std::optional<Estimate>& estimate)
    : encoder_(space.parameters()),
      derived_(space),
      facts_(space, encoder_),
      features_(encoder_.features()) {
  features_.push_back({.categorical = true, .effect = kQuirk});
  features_.resize(features_.size() + derived_.size(), {.weight = kDerivedWeight});
  if (estimate) Adopt(*estimate);
}

void Describer::Adopt(const Estimate& estimate) {
  estimate_.emplace(estimate);
  for (const Member& member : members_) estimate_->AddMember(*member.space, member.case_values);
  features_.insert(features_.end() - static_cast<ptrdiff_t>(facts_.size()),
                   {.weight = kBeliefWeight, .effect = kBeliefEffect});
}

void Describer::GuessEstimate() {
  if (estimate_) return;
  std::vector<Values> cases;
  cases.reserve(members_.size());
  for (const Member& member : members_) cases.push_back(member.case_values);
  if (const auto estimate = TilingEstimate(*members_.front().space, cases)) Adopt(*estimate);
}

void Describer::AddMember(const Space& space, const Values& case_values) {
  members_.push_back({&space, case_values});
  derived_.AddMember(space, case_values);
  if (estimate_) estimate_->AddMember(space, case_values);
}

void Describer::RemoveLastMember() {
  members_.pop_back();
  derived_.RemoveLastMember();
  if (estimate_) estimate_->RemoveLastMember();
}

void Describer::Fit(std::span<const EstimateModel::Timing> timings) {
  features_.resize(features_.size() - facts_.size());
  facts_.Fit();
  features_.resize(features_.size() + facts_.size(),
                   {.weight = kFactWeight, .effect = kFactEffect});
  if (!estimate_ || estimate_->constants().empty()) return;
  estimate_->Fit(timings);
  for (Member& member : members_) member.lowest.reset();
}

double Describer::BeliefIn(size_t member, const Point& point) {
  std::optional<double>& lowest = members_[member].lowest;
  if (!lowest) {
    lowest = INFINITY;
    Random random(0);
    for (const Point& drawn : members_[member].space->SampleMany(kDrawsForLowest, random)) {
      lowest = std::min(*lowest, estimate_->LogAt(member, drawn).value_or(INFINITY));
    }
  }
  const std::optional<double> log = estimate_->LogAt(member, point);
  return log ? std::min(std::exp(*lowest - *log), kHighestBelief) : 0;
}

void Describer::Append(size_t member, const Point& point, Description& description) {
  const size_t start = description.rows.size();
  encoder_.Append(point, description.rows);
  description.rows.push_back(static_cast<float>(PointHash()(point) % kIdentities));
  derived_.Append(member, point, description.rows);
  description.beliefs.push_back(estimate_ ? static_cast<float>(BeliefIn(member, point)) : 0);
  if (estimate_) description.rows.push_back(description.beliefs.back() - 0.5F);
  facts_.Append(point, &description.rows[start], description.rows);
}

}  // namespace tuner
