#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "search/models/cases.h"
#include "search/shapes/inference.h"
#include "tuner/catalogue/answer.h"

namespace tuner {
namespace {

using Neighbours = std::vector<Answer::Neighbour>;

// The values that keep the stored cases from being comparable with the asked one.
std::string ListedMismatches(const Catalogue& catalogue, const Values& asked) {
  std::set<std::string> labels;
  for (const Catalogue::Case& one : catalogue.cases) {
    Values different;
    for (const auto& [name, value] : one.values) {
      const Value* own = asked.Find(name);
      if (own == nullptr || !AreComparable({{name, *own}}, {{name, value}})) {
        different.Set(name, value);
      }
    }
    if (!different.empty()) labels.insert(FormatPairs(different));
  }
  return Listed({labels.begin(), labels.end()});
}

// Every case that says something about the asked one, nearest first.
absl::StatusOr<Neighbours> ComparableCases(const Catalogue& catalogue, const Values& asked) {
  Neighbours neighbours;
  for (const Catalogue::Case& one : catalogue.cases) {
    if (!AreComparable(asked, one.values)) continue;
    neighbours.push_back({one.keys.front(), CaseRemoteness(asked, one.values)});
  }
  if (neighbours.empty()) {
    return NotFound(
        "no tuned case is like '{}': texts, bools and the lengths of lists must match, and they "
        "have {}",
        FormatPairs(asked), ListedMismatches(catalogue, asked));
  }
  std::ranges::stable_sort(neighbours, {}, &Answer::Neighbour::distance);
  return neighbours;
}

// Keeps the nearest on which something succeeded, and adds them to the table. Stale cases have a
// say only if one of them is the nearest.
absl::Status KeepNearest(const Catalogue& catalogue, Neighbours& neighbours, ResultTable& table) {
  Neighbours kept;
  for (Answer::Neighbour& neighbour : neighbours) {
    if (kept.size() == kMostNeighbours) break;
    const bool needs_current = !kept.empty() && catalogue.IsCurrent(kept.front().key);
    if (needs_current && !catalogue.IsCurrent(neighbour.key)) continue;
    const auto own =
        AnsweringKey(catalogue, *catalogue.Find(FromWire(neighbour.key.case_values())));
    if (absl::IsNotFound(own.status())) continue;
    RETURN_IF_ERROR(own.status());
    if (needs_current && !catalogue.IsCurrent(*own)) continue;
    neighbour.key = *own;
    ASSIGN_OR_RETURN(const auto standings, catalogue.StandingsOf(neighbour.key));
    if (!table.AddCase(FromWire(neighbour.key.case_values()), standings)) continue;
    neighbour.configurations = table.cases().back().results.size();
    kept.push_back(std::move(neighbour));
  }
  neighbours = std::move(kept);
  return absl::OkStatus();
}

// In the neighbour's order, and with its types: pairs write a list of one item as a number, and
// spreadsheets write 16 as 16.0.
Values WrittenLike(const Values& asked, const Values& neighbour) {
  Values typed;
  for (const auto& [name, like] : neighbour) {
    Value value = *asked.Find(name);
    if (std::holds_alternative<int64_t>(like)) value = InferValue(CanonicalText(value));
    const bool lost_its_list =
        std::holds_alternative<IntList>(like) && std::holds_alternative<int64_t>(value);
    typed.Set(name, lost_its_list ? IntList{std::get<int64_t>(value)} : value);
  }
  return typed;
}

// The values that the study offers today. An import's study knows only those that it has met.
class OfferedValues {
 public:
  OfferedValues(const Catalogue& catalogue, const StoredStudy& study) : baseline_(study.baseline) {
    if (catalogue.current.purpose() == v1::PURPOSE_IMPORT) return;
    for (const Parameter& parameter : study.parameters) {
      for (const Value& value : parameter.values)
        texts_[parameter.name].insert(CanonicalText(value));
    }
  }

  bool Hold(const Values& configuration) const {
    return std::ranges::all_of(
               texts_,
               [&](const auto& offered) {
                 return offered.second.contains(CanonicalText(*configuration.Find(offered.first)));
               }) ||
           configuration == baseline_;
  }

 private:
  std::map<std::string, std::unordered_set<std::string>> texts_;
  std::optional<Values> baseline_;
};

// The first `top` that have never failed a check on any case.
absl::StatusOr<std::vector<Inferred>> FirstRight(const Catalogue& catalogue,
                                                 const ResultTable& table,
                                                 std::span<const Inferred> ranked,
                                                 const Neighbours& neighbours, size_t top) {
  std::vector<v1::Key> keys;
  for (const Answer::Neighbour& neighbour : neighbours) keys.push_back(neighbour.key);
  std::vector<Inferred> right;
  for (size_t count = top; right.size() < top && !ranked.empty(); count *= 2) {
    const std::span<const Inferred> batch = ranked.first(std::min(count, ranked.size()));
    ranked = ranked.subspan(batch.size());
    std::vector<Values> configurations;
    for (const Inferred& one : batch)
      configurations.push_back(table.ConfigurationOf(one.configuration));
    ASSIGN_OR_RETURN(const std::vector<bool> wrong, catalogue.AreWrong(configurations, keys));
    for (size_t i = 0; i < batch.size() && right.size() < top; ++i) {
      if (!wrong.at(i)) right.push_back(batch[i]);
    }
  }
  return right;
}

}  // namespace

absl::StatusOr<Answer> InferredAnswer(const Catalogue& catalogue, const Values& written,
                                      size_t top) {
  ASSIGN_OR_RETURN(const StudyKnowledge knowledge, StudyKnowledge::Read(catalogue.current));
  ASSIGN_OR_RETURN(Neighbours neighbours, ComparableCases(catalogue, written));
  const Values case_values = WrittenLike(written, FromWire(neighbours.front().key.case_values()));
  ResultTable table = knowledge.EmptyTable();
  RETURN_IF_ERROR(KeepNearest(catalogue, neighbours, table));
  const std::string asked = FormatPairs(case_values);
  if (neighbours.empty()) return NotFound("no trial succeeded on any case like '{}'", asked);

  const OfferedValues offered(catalogue, knowledge.study);
  std::set<std::string> broken;
  const auto is_legal = [&](const Values& configuration) {
    const std::optional<std::string> constraint =
        offered.Hold(configuration) ? knowledge.formulas.Broken(case_values, configuration)
                                    : "its values are in the space";
    if (constraint) broken.insert(*constraint);
    return !constraint;
  };
  const std::vector<Inferred> ranked = RankForCase(table, case_values, knowledge.Hints(), is_legal);
  if (ranked.empty()) {
    return NotFound("all that succeeded on the nearest cases breaks a constraint for '{}': {}",
                    asked, Listed({broken.begin(), broken.end()}));
  }
  ASSIGN_OR_RETURN(const auto right, FirstRight(catalogue, table, ranked, neighbours, top));
  if (right.empty()) {
    return NotFound(
        "all that is legal for '{}' and succeeded nearby has failed its check on some case", asked);
  }

  Answer answer{.key = neighbours.front().key,
                .stale = !catalogue.IsCurrent(neighbours.front().key),
                .release = catalogue.ReleaseName()};
  *answer.key.mutable_case_values() = ToWire(case_values);
  const auto choice_of = [&](const Inferred& one) {
    return Choice{.configuration = table.ConfigurationOf(one.configuration),
                  .verified = one.checked};
  };
  answer.choice = choice_of(right.front());
  std::transform(right.begin() + 1, right.end(), std::back_inserter(answer.runners_up), choice_of);
  for (size_t i = 0; i < neighbours.size(); ++i) {
    const ResultTable::Result* result = table.cases()[i].Find(right.front().configuration);
    if (result != nullptr) neighbours[i].time_us = result->time_us;
  }
  answer.neighbours = std::move(neighbours);
  return answer;
}

}  // namespace tuner
