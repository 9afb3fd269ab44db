#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "search/models/cases.h"
#include "search/shapes/inference.h"
#include "tuner/catalogue/answer.h"
#include "tuner/catalogue/recent_items.h"

namespace tuner {
namespace {

using Neighbours = std::vector<Answer::Neighbour>;

// What is kept for later queries, each some 100 MB: the neighbours' standings, and the results in
// their models. Each neighbour or model counts as so many more.
constexpr size_t kMostStandingsKept = 150'000;
constexpr size_t kMostResultsKept = 1'500'000;
constexpr size_t kOverhead = 100;
constexpr size_t kWidening = 8;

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

}  // namespace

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

// What a case has to say as a neighbour.
struct NeighbourResults {
  v1::Key key;
  std::vector<v1::Standing> standings;
};

// The model of one set of neighbours.
struct NeighbourFit {
  ResultTable table;
  // Of the table's cases.
  std::vector<v1::Key> keys;
  std::optional<Ranker> ranker;
  // As far as it was asked: whether a configuration has failed a check on any case.
  std::map<ResultTable::Id, bool> wrong;
};

namespace {

// The first `top` that have never failed a check on any case.
absl::StatusOr<std::vector<Inferred>> FirstRight(const Catalogue& catalogue, NeighbourFit& fitted,
                                                 std::span<const Inferred> ranked, size_t top) {
  std::vector<Inferred> right;
  for (size_t count = top; right.size() < top && !ranked.empty(); count *= 2) {
    const std::span<const Inferred> batch = ranked.first(std::min(count, ranked.size()));
    ranked = ranked.subspan(batch.size());
    const auto is_known = [&](const Inferred& one) {
      return fitted.wrong.contains(one.configuration);
    };
    if (!std::ranges::all_of(batch, is_known)) {
      std::vector<Values> configurations;
      for (const Inferred& one : batch)
        configurations.push_back(fitted.table.ConfigurationOf(one.configuration));
      ASSIGN_OR_RETURN(const std::vector<bool> wrong,
                       catalogue.AreWrong(configurations, fitted.keys));
      for (size_t i = 0; i < batch.size(); ++i) fitted.wrong[batch[i].configuration] = wrong.at(i);
    }
    for (size_t i = 0; i < batch.size() && right.size() < top; ++i) {
      if (!fitted.wrong.at(batch[i].configuration)) right.push_back(batch[i]);
    }
  }
  return right;
}

}  // namespace

class Inference::Learner {
 public:
  Learner(const Catalogue& catalogue, StudyKnowledge knowledge)
      : catalogue_(catalogue),
        knowledge_(std::move(knowledge)),
        offered_(catalogue, knowledge_.study) {}

  absl::StatusOr<Answer> Infer(const Values& written, size_t top) {
    ASSIGN_OR_RETURN(Neighbours neighbours, ComparableCases(catalogue_, written));
    const Values case_values = WrittenLike(written, FromWire(neighbours.front().key.case_values()));
    ASSIGN_OR_RETURN(const Witnesses witnesses, KeepNearest(neighbours));
    if (neighbours.empty())
      return NotFound("no trial succeeded on any case like '{}'", FormatPairs(case_values));
    const std::shared_ptr<NeighbourFit> fitted = FitTo(witnesses);
    ASSIGN_OR_RETURN(const std::vector<Inferred> right, Rank(*fitted, case_values, top));

    Answer answer{.key = neighbours.front().key,
                  .stale = !catalogue_.IsCurrent(neighbours.front().key),
                  .release = catalogue_.ReleaseName()};
    *answer.key.mutable_case_values() = ToWire(case_values);
    const auto choice_of = [&](const Inferred& one) {
      return Choice{.configuration = fitted->table.ConfigurationOf(one.configuration),
                    .verified = one.checked};
    };
    answer.choice = choice_of(right.front());
    std::transform(right.begin() + 1, right.end(), std::back_inserter(answer.runners_up),
                   choice_of);
    for (Answer::Neighbour& neighbour : neighbours) {
      const ResultTable::Case& own = *std::ranges::find(
          fitted->table.cases(), FromWire(neighbour.key.case_values()), &ResultTable::Case::values);
      neighbour.configurations = own.results.size();
      if (const ResultTable::Result* result = own.Find(right.front().configuration))
        neighbour.time_us = result->time_us;
    }
    answer.neighbours = std::move(neighbours);
    return answer;
  }

 private:
  // By their cases' identities, so that all cases with the same neighbours share one model.
  using Witnesses = std::map<std::string, std::shared_ptr<const NeighbourResults>>;

  // It has no standings if nothing succeeded that has today's parameters.
  absl::StatusOr<std::shared_ptr<const NeighbourResults>> WitnessOf(const Values& case_values) {
    if (auto kept = witnesses_.Find(case_values.Identity())) return kept;
    const auto witness = std::make_shared<NeighbourResults>();
    const absl::StatusOr<v1::Key> key = AnsweringKey(catalogue_, *catalogue_.Find(case_values));
    if (!absl::IsNotFound(key.status())) {
      ASSIGN_OR_RETURN(witness->key, key);
      ASSIGN_OR_RETURN(witness->standings, catalogue_.StandingsOf(*key));
    }
    const auto is_of_use = [&](const v1::Standing& standing) {
      return knowledge_.EmptyTable().AddCase(case_values, {standing});
    };
    if (std::ranges::none_of(witness->standings, is_of_use)) witness->standings.clear();
    witnesses_.Keep(case_values.Identity(), witness, witness->standings.size() + kOverhead);
    return witness;
  }

  // Keeps the nearest on which something succeeded. Stale cases have a say only if one of them is
  // the nearest.
  absl::StatusOr<Witnesses> KeepNearest(Neighbours& neighbours) {
    Neighbours kept;
    Witnesses witnesses;
    for (Answer::Neighbour& neighbour : neighbours) {
      if (kept.size() == kMostNeighbours) break;
      const bool needs_current = !kept.empty() && catalogue_.IsCurrent(kept.front().key);
      if (needs_current && !catalogue_.IsCurrent(neighbour.key)) continue;
      const Values case_values = FromWire(neighbour.key.case_values());
      ASSIGN_OR_RETURN(const auto witness, WitnessOf(case_values));
      if (witness->standings.empty() || (needs_current && !catalogue_.IsCurrent(witness->key)))
        continue;
      neighbour.key = witness->key;
      witnesses[case_values.Identity()] = witness;
      kept.push_back(std::move(neighbour));
    }
    neighbours = std::move(kept);
    return witnesses;
  }

  std::shared_ptr<NeighbourFit> FitTo(const Witnesses& witnesses) {
    std::string name;
    for (const auto& [identity, witness] : witnesses) name += identity + '\0';
    if (auto kept = fits_.Find(name)) return kept;
    const auto fitted = std::make_shared<NeighbourFit>(knowledge_.EmptyTable());
    size_t size = 0;
    for (const auto& [identity, witness] : witnesses) {
      size += witness->standings.size() + kOverhead;
      fitted->table.AddCase(FromWire(witness->key.case_values()), witness->standings);
      fitted->keys.push_back(witness->key);
    }
    fitted->ranker.emplace(fitted->table, knowledge_.Hints());
    fits_.Keep(name, fitted, size);
    return fitted;
  }

  // At least one.
  absl::StatusOr<std::vector<Inferred>> Rank(NeighbourFit& fitted, const Values& case_values,
                                             size_t top) const {
    std::set<std::string> broken;
    const auto is_legal = [&](const Values& configuration) {
      const std::optional<std::string> constraint =
          offered_.Hold(configuration) ? knowledge_.formulas.Broken(case_values, configuration)
                                       : "its values are in the space";
      if (constraint) broken.insert(*constraint);
      return !constraint;
    };
    // Where the best have failed a check on some case, more are ranked.
    for (size_t wanted = top;; wanted *= kWidening) {
      const std::vector<Inferred> ranked = fitted.ranker->Rank(case_values, is_legal, wanted);
      if (ranked.empty()) {
        return NotFound("all that succeeded on the nearest cases breaks a constraint for '{}': {}",
                        FormatPairs(case_values), Listed({broken.begin(), broken.end()}));
      }
      ASSIGN_OR_RETURN(auto right, FirstRight(catalogue_, fitted, ranked, top));
      const bool ranked_all = ranked.size() < wanted;
      if (right.size() == top || (ranked_all && !right.empty())) return right;
      if (ranked_all) break;
    }
    return NotFound(
        "all that is legal for '{}' and succeeded nearby has failed its check on some case",
        FormatPairs(case_values));
  }

  const Catalogue& catalogue_;
  StudyKnowledge knowledge_;
  OfferedValues offered_;
  RecentItems<const NeighbourResults> witnesses_{kMostStandingsKept};
  RecentItems<NeighbourFit> fits_{kMostResultsKept};
};

absl::StatusOr<Answer> Inference::Infer(const Values& written, size_t top) {
  const std::scoped_lock lock(mutex_);
  if (learner_ == nullptr) {
    ASSIGN_OR_RETURN(StudyKnowledge knowledge, StudyKnowledge::Read(catalogue_.current));
    learner_ = std::make_shared<Learner>(catalogue_, std::move(knowledge));
  }
  return learner_->Infer(written, top);
}

}  // namespace tuner
