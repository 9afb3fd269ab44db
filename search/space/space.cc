#include "search/space/space.h"

#include <algorithm>
#include <mutex>

#include "common/status/suggest.h"
#include "search/space/group.h"
#include "search/space/rules.h"

namespace tuner {
namespace {

// Tries for one point, and for a batch beyond its first.
constexpr int64_t kSampleWork = 1 << 24;
constexpr int64_t kBatchWork = 1 << 19;
// A derived value is tried on every legal combination of what it reads, or else on a sample.
constexpr double kMaxDerivedChecks = 1 << 16;
constexpr int kDerivedSamples = 1024;

}  // namespace

struct Space::Parts {
  explicit Parts(Rules read) : rules(std::move(read)) {}

  absl::Status SurveyGroups();
  absl::Status CheckDerived(uint32_t derived);
  // Whether the derived values that validation could not vouch for can be evaluated.
  bool Derives(Frame& frame, absl::Status& error) const;
  bool Draw(Frame& frame, Random& random, int64_t& work, absl::Status& error) const;
  // Moves on like an odometer, to a point that `Derives`.
  bool Advance(Frame& frame, absl::Status& error) const;
  // Remembers `error`, and gives the frame's point if it was `found`.
  std::optional<Point> Conclude(bool found, const Frame& frame, const absl::Status& error);
  void Note(const absl::Status& error);

  Rules rules;
  std::vector<Group> groups;
  std::vector<uint32_t> unchecked_derived;
  bool empty = false;
  std::mutex mutex;
  std::optional<std::string> late_error;
};

absl::Status Space::Parts::SurveyGroups() {
  groups = Group::Split(rules);
  Frame frame(rules);
  // In the order of their first constraints, since one that nothing passes guards the later ones.
  std::vector<Group*> order;
  order.reserve(groups.size());
  for (Group& group : groups) order.push_back(&group);
  std::ranges::stable_sort(order, {}, [](const Group* group) { return group->constraints(); });
  for (Group* group : order) {
    absl::Status error;
    group->Survey(frame, error);
    if (!empty) RETURN_IF_ERROR(error);
    empty = empty || group->empty();
  }
  return absl::OkStatus();
}

absl::Status Space::Parts::CheckDerived(uint32_t derived) {
  std::vector<const Group*> read;
  double combinations = 1;
  for (const Group& group : groups) {
    const std::vector<uint32_t>& inputs = rules.derived[derived].parameters;
    if (std::ranges::find_first_of(inputs, group.parameters()) == inputs.end()) continue;
    read.push_back(&group);
    combinations *= group.listed() ? static_cast<double>(group.row_count()) : 2 * kMaxDerivedChecks;
  }
  Frame frame(rules);
  if (combinations > kMaxDerivedChecks) {
    unchecked_derived.push_back(derived);
    return absl::OkStatus();
  }
  for (size_t number = 0; number < static_cast<size_t>(combinations); ++number) {
    size_t rest = number;
    for (const Group* group : read) {
      group->SetRow(rest % group->row_count(), frame);
      rest /= group->row_count();
    }
    if (!frame.Derive(derived)) return frame.Error();
  }
  return absl::OkStatus();
}

bool Space::Parts::Derives(Frame& frame, absl::Status& error) const {
  const bool all =
      std::ranges::all_of(unchecked_derived, [&](uint32_t d) { return frame.Derive(d); });
  if (!all && error.ok()) error = frame.Error();
  return all;
}

bool Space::Parts::Draw(Frame& frame, Random& random, int64_t& work, absl::Status& error) const {
  while (!empty) {
    for (const Group& group : groups) {
      if (!group.Sample(frame, random, work, error)) return false;
    }
    if (Derives(frame, error)) return true;
  }
  return false;
}

bool Space::Parts::Advance(Frame& frame, absl::Status& error) const {
  size_t turning = groups.size();
  for (int64_t work = kSampleWork; turning > 0 && work > 0; --work) {
    const Group& group = groups[--turning];
    if (!group.Next(frame, error)) {
      if (turning > 0 && !group.First(frame, error)) return false;
    } else if (Derives(frame, error)) {
      return true;
    } else {
      turning = groups.size();
    }
  }
  return false;
}

void Space::Parts::Note(const absl::Status& error) {
  if (error.ok()) return;
  const std::scoped_lock lock(mutex);
  if (!late_error) late_error = MessageOf(error);
}

std::optional<Point> Space::Parts::Conclude(bool found, const Frame& frame,
                                            const absl::Status& error) {
  Note(error);
  return found ? std::optional(frame.point()) : std::nullopt;
}

Space::Space(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Space::~Space() = default;

absl::StatusOr<std::shared_ptr<const Space>> Space::Create(const v1::Study& study,
                                                           const Values& case_values,
                                                           const Values& hardware) {
  ASSIGN_OR_RETURN(Rules rules, Rules::Read(study, case_values, hardware));
  auto parts = std::make_unique<Parts>(std::move(rules));
  RETURN_IF_ERROR(parts->SurveyGroups());
  for (uint32_t derived = 0; derived < parts->rules.derived.size() && !parts->empty; ++derived) {
    RETURN_IF_ERROR(parts->CheckDerived(derived));
  }
  Frame frame(parts->rules);
  Random random(0);
  int64_t work = kBatchWork;
  for (int sample = 0; sample < kDerivedSamples && !parts->unchecked_derived.empty(); ++sample) {
    absl::Status error;
    parts->Draw(frame, random, work, error);
    RETURN_IF_ERROR(error);
  }
  return std::shared_ptr<const Space>(new Space(std::move(parts)));
}

std::shared_ptr<const Space> Space::FromPoints(std::vector<Parameter> parameters,
                                               std::vector<Point> points, const Values& case_values,
                                               const Values& hardware) {
  auto parts = std::make_unique<Parts>(Rules::Plain(std::move(parameters), case_values, hardware));
  parts->empty = points.empty();
  parts->groups.push_back(Group::Listing(parts->rules, std::move(points)));
  return std::shared_ptr<const Space>(new Space(std::move(parts)));
}

const std::vector<Parameter>& Space::parameters() const { return parts_->rules.parameters; }

const Values& Space::case_values() const { return parts_->rules.case_values; }

const Rules& Space::rules() const { return parts_->rules; }

bool Space::empty() const { return parts_->empty; }

bool Space::IsLegal(const Point& point) const {
  const auto within = [](uint32_t index, const Parameter& p) { return index < p.values.size(); };
  if (empty() || !std::ranges::equal(point, parameters(), within)) return false;
  Frame frame(parts_->rules);
  frame.Set(point);
  absl::Status error;
  const bool legal =
      std::ranges::all_of(parts_->groups, [&](const Group& g) { return g.Allows(frame, error); }) &&
      parts_->Derives(frame, error);
  parts_->Note(error);
  return legal;
}

std::optional<Point> Space::Sample(Random& random) const {
  Frame frame(parts_->rules);
  absl::Status error;
  int64_t work = kSampleWork;
  const bool found = parts_->Draw(frame, random, work, error);
  return parts_->Conclude(found, frame, error);
}

std::vector<Point> Space::SampleMany(size_t count, Random& random) const {
  std::vector<Point> points;
  Frame frame(parts_->rules);
  absl::Status error;
  int64_t work = kSampleWork;
  while (points.size() < count && parts_->Draw(frame, random, work, error)) {
    if (points.empty()) work = kBatchWork;
    points.push_back(frame.point());
  }
  parts_->Note(error);
  return points;
}

std::optional<Point> Space::First() const {
  Frame frame(parts_->rules);
  absl::Status error;
  const bool found = !empty() && std::ranges::all_of(parts_->groups, [&](const Group& g) {
    return g.First(frame, error);
  }) && (parts_->Derives(frame, error) || parts_->Advance(frame, error));
  return parts_->Conclude(found, frame, error);
}

std::optional<Point> Space::Next(const Point& point) const {
  Frame frame(parts_->rules);
  frame.Set(point);
  absl::Status error;
  const bool found = parts_->Advance(frame, error);
  return parts_->Conclude(found, frame, error);
}

std::optional<std::vector<Point>> Space::List(size_t limit) const {
  std::vector<Point> points;
  if (empty()) return points;
  double count = 1;
  for (const Group& group : parts_->groups) {
    if (!group.listed()) return std::nullopt;
    count *= static_cast<double>(group.row_count());
  }
  if (count > static_cast<double>(limit)) return std::nullopt;
  Frame frame(parts_->rules);
  absl::Status error;
  for (size_t number = 0; number < static_cast<size_t>(count); ++number) {
    size_t rest = number;
    for (const Group& group : parts_->groups) {
      group.SetRow(rest % group.row_count(), frame);
      rest /= group.row_count();
    }
    if (parts_->Derives(frame, error)) points.push_back(frame.point());
  }
  parts_->Note(error);
  return points;
}

Census Space::Count() const {
  Census census{.combinations = 1, .legal = 1};
  for (const Formula& constraint : parts_->rules.constraints) {
    census.removals.push_back({constraint.expression.text(), 1, 1});
  }
  Frame frame(parts_->rules);
  for (const Group& group : parts_->groups) {
    const Group::Counts counts = group.Count(frame);
    census.combinations *= counts.combinations;
    census.legal *= counts.legal;
    census.exact = census.exact && counts.exact;
    for (size_t c = 0, place = 0; c < census.removals.size(); ++c) {
      const bool own = place < group.constraints().size() && group.constraints()[place] == c;
      census.removals[c].breaking *= own ? counts.breaking[place] : counts.combinations;
      census.removals[c].breaking_alone *= own ? counts.breaking_alone[place++] : counts.legal;
    }
  }
  return census;
}

size_t Space::BuildOf(const Point& point) const {
  // FNV-1a, a word at a time.
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t p = 0; p < point.size(); ++p) {
    if (!parameters()[p].run_time) hash = (hash ^ point[p]) * 0x100000001b3;
  }
  return hash;
}

Values Space::ConfigurationAt(const Point& point) const {
  Values configuration;
  for (size_t i = 0; i < point.size(); ++i) {
    configuration.Set(parameters()[i].name, parameters()[i].values[point[i]]);
  }
  return configuration;
}

std::optional<Point> Space::Find(const Values& configuration) const {
  if (configuration.size() != parameters().size()) return std::nullopt;
  Point point;
  for (const Parameter& parameter : parameters()) {
    const Value* value = configuration.Find(parameter.name);
    const auto index = value != nullptr ? parameter.IndexOf(*value) : std::nullopt;
    if (!index) return std::nullopt;
    point.push_back(*index);
  }
  if (!IsLegal(point)) return std::nullopt;
  return point;
}

std::string Space::WhyOutside(const Values& configuration) const {
  const Rules& rules = parts_->rules;
  const std::vector<std::string> names(rules.names.begin(),
                                       rules.names.begin() + parameters().size());
  for (const auto& [name, value] : configuration) {
    if (std::ranges::find(names, name) == names.end()) {
      return fmt::format("'{}' is not a parameter{}", name, DidYouMean(name, names));
    }
  }
  Frame frame(rules);
  for (uint32_t i = 0; i < names.size(); ++i) {
    const Value* value = configuration.Find(names[i]);
    if (value == nullptr) return fmt::format("it has no value for '{}'", names[i]);
    const auto index = parameters()[i].IndexOf(*value);
    if (!index) return fmt::format("{}={} is not among its values", names[i], ToText(*value));
    frame.Set(i, *index);
  }
  for (size_t c = 0; c < rules.constraints.size(); ++c) {
    const Frame::Verdict verdict = frame.Judge(c);
    if (verdict == Frame::Verdict::kError) return MessageOf(frame.Error());
    if (verdict == Frame::Verdict::kBroken) return "it breaks the " + rules.constraints[c].label;
  }
  if (absl::Status error; !parts_->Derives(frame, error)) return MessageOf(error);
  return IsLegal(frame.point()) ? "" : "it is not among the legal configurations";
}

std::vector<std::string> Space::Names() const { return parts_->rules.names; }

absl::StatusOr<Values> Space::Scope(const Values& configuration) const {
  const Rules& rules = parts_->rules;
  Values scope = configuration;
  for (size_t i = 0; i < rules.constants.size(); ++i) {
    scope.Set(rules.names[parameters().size() + i], rules.constants[i]);
  }
  for (size_t i = 0; i < rules.derived.size(); ++i) {
    const Formula& formula = rules.derived[i];
    auto value = formula.expression.Evaluate(scope);
    RETURN_IF_ERROR(AtField(WithContext(value.status(), formula.label), formula.field));
    scope.Set(rules.names[rules.FirstDerivedSlot() + i], *std::move(value));
  }
  return scope;
}

std::set<std::string> Space::InputsOf(const std::string& name) const {
  const Rules& rules = parts_->rules;
  const size_t slot = std::ranges::find(rules.names, name) - rules.names.begin();
  if (slot < rules.FirstDerivedSlot() || slot == rules.names.size()) return {name};
  const Formula& formula = rules.derived[slot - rules.FirstDerivedSlot()];
  std::set<std::string> inputs;
  for (const uint32_t input : formula.parameters) inputs.insert(rules.names[input]);
  for (const uint32_t input : formula.constants) inputs.insert(rules.names[input]);
  return inputs;
}

std::optional<std::string> Space::LateError() const {
  const std::scoped_lock lock(parts_->mutex);
  return parts_->late_error;
}

}  // namespace tuner
