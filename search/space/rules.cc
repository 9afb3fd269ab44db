#include "search/space/rules.h"

#include <algorithm>
#include <set>

#include "common/text/text.h"
#include "common/values/pairs.h"
#include "search/space/parameters.h"
#include "tuner/v1/study.pb.h"

namespace tuner {
namespace {

// `known` lists the names that are taken.
absl::Status CheckNewName(const std::string& name, std::span<const std::string> known,
                          const Values& case_values) {
  if (name.empty()) return BadInput("a name is required");
  if (!IsIdentifier(name)) {
    return BadInput("the name '{}' must be letters, digits and '_', and not start with a digit",
                    name);
  }
  if (IsReservedWord(name) || name == "hw") return BadInput("'{}' is a reserved word", name);
  if (case_values.Find(name) != nullptr) {
    return BadInput("the name '{}' is used twice: a case has it too", name);
  }
  if (std::ranges::find(known, name) != known.end()) {
    return BadInput("the name '{}' is used twice", name);
  }
  return absl::OkStatus();
}

// Long expressions are cut in messages.
constexpr size_t kQuotedBytes = 200;

absl::StatusOr<Formula> Bind(const Rules& rules, const std::string& text, std::string field,
                             std::string label) {
  const auto expression = Expression::Parse(text);
  const absl::Status status =
      expression.ok() ? expression->CheckNames(rules.names) : expression.status();
  RETURN_IF_ERROR(AtField(WithContext(status, label), field));

  Formula formula{*expression, std::move(field), std::move(label)};
  std::set<uint32_t> inputs;
  for (const std::string& name : expression->names()) {
    const uint32_t slot = std::ranges::find(rules.names, name) - rules.names.begin();
    formula.slot_of_name.push_back(slot);
    inputs.insert(slot);
    if (slot < rules.FirstDerivedSlot()) continue;
    const Formula& inner = rules.derived[slot - rules.FirstDerivedSlot()];
    for (const auto* slots : {&inner.parameters, &inner.constants, &inner.derived}) {
      inputs.insert(slots->begin(), slots->end());
    }
  }
  const auto first_constant = inputs.lower_bound(rules.parameters.size());
  const auto first_derived = inputs.lower_bound(rules.FirstDerivedSlot());
  formula.parameters.assign(inputs.begin(), first_constant);
  formula.constants.assign(first_constant, first_derived);
  formula.derived.assign(first_derived, inputs.end());
  return formula;
}

absl::Status CheckCount(int count, std::string_view what, std::string_view field) {
  if (count <= kMaxFormulas) return absl::OkStatus();
  return AtField(BadInput("there are {} {}; the limit is {}", count, what, kMaxFormulas), field);
}

}  // namespace

Rules Rules::Plain(std::vector<Parameter> parameters, const Values& case_values,
                   const Values& hardware) {
  Rules rules{.parameters = std::move(parameters), .case_values = case_values};
  for (const Parameter& parameter : rules.parameters) rules.names.push_back(parameter.name);
  for (const auto& [name, value] : case_values) {
    rules.names.push_back(name);
    rules.constants.push_back(value);
  }
  for (const auto& [name, value] : hardware) {
    rules.names.push_back("hw." + name);
    rules.constants.push_back(value);
  }
  return rules;
}

absl::StatusOr<Rules> Rules::Read(const v1::Study& study, const Values& case_values,
                                  const Values& hardware) {
  RETURN_IF_ERROR(CheckCount(study.derived_size(), "derived values", "derived"));
  RETURN_IF_ERROR(CheckCount(study.constraints_size(), "constraints", "constraints"));
  ASSIGN_OR_RETURN(std::vector<Parameter> parameters, ReadParameters(study));
  Rules rules = Plain(std::move(parameters), case_values, hardware);
  for (size_t i = 0; i < rules.parameters.size(); ++i) {
    RETURN_IF_ERROR(
        AtField(CheckNewName(rules.names[i], std::span(rules.names).first(i), case_values),
                fmt::format("parameters[{}].name", i)));
  }
  for (const v1::Derived& derived : study.derived()) {
    const std::string field = fmt::format("derived[{}]", rules.derived.size());
    RETURN_IF_ERROR(
        AtField(CheckNewName(derived.name(), rules.names, case_values), field + ".name"));
    ASSIGN_OR_RETURN(Formula formula, Bind(rules, derived.expression(), field + ".expression",
                                           fmt::format("derived value '{}'", derived.name())));
    rules.derived.push_back(std::move(formula));
    rules.names.push_back(derived.name());
  }
  for (const std::string& text : study.constraints()) {
    ASSIGN_OR_RETURN(Formula formula,
                     Bind(rules, text, fmt::format("constraints[{}]", rules.constraints.size()),
                          fmt::format("constraint \"{}\"", Abridged(text, kQuotedBytes))));
    rules.constraints.push_back(std::move(formula));
  }
  return rules;
}

Frame::Frame(const Rules& rules)
    : rules_(rules),
      point_(rules.parameters.size()),
      slots_(rules.names.size()),
      derived_(rules.derived.size()) {
  for (uint32_t i = 0; i < point_.size(); ++i) Set(i, 0);
  for (size_t i = 0; i < rules.constants.size(); ++i) {
    slots_[point_.size() + i] = &rules.constants[i];
  }
}

void Frame::Set(const Point& point) {
  for (uint32_t i = 0; i < point.size(); ++i) Set(i, point[i]);
}

bool Frame::DeriveOne(size_t derived) {
  const Formula& formula = rules_.derived[derived];
  auto value = formula.expression.Evaluate(slots_, formula.slot_of_name);
  slots_[rules_.FirstDerivedSlot() + derived] = value.ok() ? &derived_[derived] : nullptr;
  if (value.ok()) {
    derived_[derived] = *std::move(value);
    return true;
  }
  if (failed_ == nullptr) {
    failed_ = &formula;
    failure_ = value.status();
  }
  return false;
}

void Frame::DeriveInputs(const Formula& formula) {
  failed_ = nullptr;
  for (const uint32_t slot : formula.derived) DeriveOne(slot - rules_.FirstDerivedSlot());
}

bool Frame::Derive(size_t derived) {
  DeriveInputs(rules_.derived[derived]);
  return DeriveOne(derived);
}

Frame::Verdict Frame::Judge(size_t constraint) {
  const Formula& formula = rules_.constraints[constraint];
  DeriveInputs(formula);
  const auto holds = formula.expression.Holds(slots_, formula.slot_of_name);
  if (holds.ok()) return *holds ? Verdict::kHolds : Verdict::kBroken;
  if (failed_ == nullptr) {
    failed_ = &formula;
    failure_ = holds.status();
  }
  return Verdict::kError;
}

absl::Status Frame::Error() const {
  Values read;
  for (const auto* slots : {&failed_->parameters, &failed_->constants}) {
    for (const uint32_t slot : *slots) read.Set(rules_.names[slot], *slots_[slot]);
  }
  return AtField(BadInput("{}: {}{}{}", failed_->label, MessageOf(failure_),
                          read.empty() ? "" : ", with ", FormatPairs(read)),
                 failed_->field);
}

}  // namespace tuner
