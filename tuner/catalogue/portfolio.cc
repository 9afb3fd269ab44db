#include "tuner/catalogue/portfolio.h"

#include <algorithm>
#include <map>

#include "search/shapes/inference.h"
#include "search/shapes/portfolio.h"

namespace tuner {
namespace {

using Id = ResultTable::Id;

constexpr double kLeastRegression = 1.02;
constexpr size_t kFurtherSteps = 3;
// Candidates times cases: each is a prediction.
constexpr size_t kMostCells = 40'000;
constexpr size_t kMostCandidates = 200;
// Only a case's own answer reaches 1, so that one lucky timing never displaces it.
constexpr double kMostOfOthers = 0.999;
constexpr double kMostOfGuess = 0.97;
// Guesses are worth their risk only if they promise this much more than what has been measured.
constexpr double kGainWorthGuessing = 1.02;
// What is left of an unchecked result's worth where the case has a checked one.
constexpr double kWorthUnchecked = 1e-3;

class Chooser {
 public:
  Chooser(const Catalogue& catalogue, const StudyKnowledge& knowledge,
          const PortfolioOptions& options)
      : catalogue_(catalogue),
        knowledge_(knowledge),
        options_(options),
        table_(knowledge.EmptyTable()) {}

  absl::Status AddCase(const StudyCase& study_case) {
    Column& column = columns_.emplace_back(Column{.entry = {.study_case = study_case}});
    const std::optional<Values> baseline = knowledge_.study.BaselineOf(study_case.values);
    if (baseline) column.baseline = table_.IdOf(*baseline);
    const Catalogue::Case* tuned = catalogue_.Find(study_case.values);
    if (tuned == nullptr) return absl::OkStatus();
    const absl::StatusOr<Answer> answer = ExactAnswer(catalogue_, *tuned);
    if (absl::IsNotFound(answer.status())) return absl::OkStatus();
    RETURN_IF_ERROR(answer.status());
    if (answer->stale && options_.current_only) return absl::OkStatus();
    column.answer = table_.IdOf(answer->choice.configuration);
    ASSIGN_OR_RETURN(const auto standings, catalogue_.StandingsOf(answer->key));
    if (!column.answer || !table_.AddCase(study_case.values, standings)) return absl::OkStatus();
    column.place = table_.cases().size() - 1;
    column.entry.key = answer->key;
    column.entry.stale = answer->stale;
    column.entry.best_time_us = Find(column, column.answer)->time_us;
    if (const auto* result = Find(column, column.baseline))
      column.entry.baseline_time_us = result->time_us;
    keys_.push_back(answer->key);
    return absl::OkStatus();
  }

  absl::StatusOr<Portfolio> Choose() {
    if (table_.cases().empty()) return NotFound("no trial of these cases succeeded");
    ListCandidates();
    PortfolioProblem measured;
    PortfolioProblem guessed;
    Fill(measured, guessed);
    while (true) {
      const size_t most = options_.size + kFurtherSteps;
      const std::vector<CandidateSet> sure = ChooseSets(measured, most);
      const std::vector<CandidateSet> bold = ChooseSets(guessed, most);
      const bool guesses = IsWorthGuessing(sure, bold);
      const std::vector<CandidateSet>& sets = guesses ? bold : sure;
      if (sets.empty())
        return NotFound("every configuration that succeeded has failed its check on some case");
      Portfolio portfolio = Assign(guesses ? guessed : measured, sets);
      ASSIGN_OR_RETURN(const std::vector<bool> wrong,
                       catalogue_.AreWrong(portfolio.members, keys_));
      if (std::ranges::count(wrong, true) == 0) return portfolio;
      for (size_t i = 0; i < wrong.size(); ++i) {
        if (!wrong[i]) continue;
        const size_t row =
            std::ranges::find(candidates_, table_.IdOf(portfolio.members[i])) - candidates_.begin();
        for (auto* problem : {&measured, &guessed}) std::ranges::fill(problem->fractions[row], 0);
      }
    }
  }

 private:
  struct Column {
    Portfolio::Entry entry;
    std::optional<size_t> place;
    std::optional<Id> answer;
    std::optional<Id> baseline;
  };

  const ResultTable::Result* Find(const Column& column, std::optional<Id> id) const {
    return column.place && id ? table_.cases()[*column.place].Find(*id) : nullptr;
  }

  const CandidateSet& AtSize(const std::vector<CandidateSet>& sets) const {
    return sets[std::min(options_.size, sets.size()) - 1];
  }

  bool IsWorthGuessing(const std::vector<CandidateSet>& sure,
                       const std::vector<CandidateSet>& bold) const {
    if (sure.empty() || bold.empty()) return sure.empty();
    return AtSize(bold).unserved < AtSize(sure).unserved ||
           AtSize(bold).fraction_of_best > kGainWorthGuessing * AtSize(sure).fraction_of_best;
  }

  // The baselines, the answers that win the most weight, and what comes next on each case.
  void ListCandidates() {
    std::map<Id, std::pair<bool, double>> claims;
    for (const Column& column : columns_) {
      if (column.baseline) claims[*column.baseline].first = true;
      if (column.answer) claims[*column.answer].second += column.entry.study_case.weight;
    }
    for (const auto& [id, claim] : claims) candidates_.push_back(id);
    std::ranges::stable_sort(candidates_, std::greater(), [&](Id id) { return claims[id]; });
    const size_t most =
        std::max(std::min(kMostCells / columns_.size(), kMostCandidates), 2 * options_.size);
    for (const Id id : LeadersOf(table_)) {
      if (!claims.contains(id)) candidates_.push_back(id);
    }
    candidates_.resize(std::min(candidates_.size(), most));
  }

  bool IsLegal(const Column& column, Id id) const {
    return id == column.answer ||
           !knowledge_.Broken(column.entry.study_case.values, table_.ConfigurationOf(id));
  }

  bool MayGuess(const Column& column, Id id) const {
    return !options_.measured_only &&
           !options_.no_guess.contains(
               {column.entry.study_case.values.Identity(), table_.ConfigurationOf(id).Identity()});
  }

  double MeasuredFraction(const Column& column, const ResultTable::Result& result) const {
    if (result.configuration == column.answer) return 1;
    if (result.time_us == 0) return 0;
    const bool outranked = !result.checked && Find(column, column.answer)->checked;
    return std::min(column.entry.best_time_us / result.time_us, kMostOfOthers) *
           (outranked ? kWorthUnchecked : 1);
  }

  void Fill(PortfolioProblem& measured, PortfolioProblem& guessed) {
    measured.fractions.assign(candidates_.size(), std::vector<double>(columns_.size()));
    for (const Column& column : columns_)
      measured.weights.push_back(column.entry.study_case.weight);
    guessed = measured;
    ShapeModel model(table_, knowledge_.Hints());
    for (size_t c = 0; c < columns_.size(); ++c) {
      std::vector<size_t> rows;
      std::vector<Id> unknown;
      for (size_t row = 0; row < candidates_.size(); ++row) {
        if (!IsLegal(columns_[c], candidates_[row])) continue;
        if (const ResultTable::Result* result = Find(columns_[c], candidates_[row])) {
          guessed.fractions[row][c] = measured.fractions[row][c] =
              MeasuredFraction(columns_[c], *result);
        } else if (MayGuess(columns_[c], candidates_[row])) {
          rows.push_back(row);
          unknown.push_back(candidates_[row]);
        }
      }
      if (rows.empty()) continue;
      // Fractions are of the case's own answer, which may be a poor one.
      if (columns_[c].place) unknown.push_back(*columns_[c].answer);
      const std::vector<double> fractions =
          model.Predict(columns_[c].entry.study_case.values, unknown);
      const double of_answer = columns_[c].place && fractions.back() > 0 ? fractions.back() : 1;
      for (size_t i = 0; i < rows.size(); ++i) {
        guessed.fractions[rows[i]][c] = std::min(fractions[i] / of_answer, kMostOfGuess);
      }
    }
  }

  Portfolio Assign(const PortfolioProblem& problem, const std::vector<CandidateSet>& sets) const {
    std::vector<size_t> rows = AtSize(sets).members;
    const auto server_of = [&](size_t c) {
      return std::ranges::max_element(rows, {},
                                      [&](size_t row) { return problem.fractions[row][c]; });
    };
    std::map<size_t, double> served;
    for (size_t c = 0; c < columns_.size(); ++c) served[*server_of(c)] += problem.weights[c];
    std::ranges::stable_sort(rows, std::greater(), [&](size_t row) { return served[row]; });

    Portfolio portfolio;
    for (const size_t row : rows)
      portfolio.members.push_back(table_.ConfigurationOf(candidates_[row]));
    for (const CandidateSet& set : sets)
      portfolio.steps.push_back({set.fraction_of_best, set.unserved});
    for (size_t c = 0; c < columns_.size(); ++c) {
      Portfolio::Entry& entry = portfolio.entries.emplace_back(columns_[c].entry);
      const auto server = server_of(c);
      if (problem.fractions[*server][c] == 0) continue;
      entry.member = server - rows.begin();
      if (const ResultTable::Result* result = Find(columns_[c], candidates_[*server])) {
        entry.time_us = result->time_us;
        entry.verified = result->checked;
      }
    }
    return portfolio;
  }

  const Catalogue& catalogue_;
  const StudyKnowledge& knowledge_;
  const PortfolioOptions& options_;
  ResultTable table_;
  std::vector<Column> columns_;
  std::vector<v1::Key> keys_;
  std::vector<Id> candidates_;
};

}  // namespace

bool Portfolio::Entry::regresses() const {
  return baseline_time_us > 0 && time_us > kLeastRegression * baseline_time_us;
}

absl::StatusOr<Portfolio> ChoosePortfolio(const Catalogue& catalogue,
                                          const std::vector<StudyCase>& cases,
                                          const PortfolioOptions& options) {
  ASSIGN_OR_RETURN(const StudyKnowledge knowledge, StudyKnowledge::Read(catalogue.current));
  Chooser chooser(catalogue, knowledge, options);
  for (const StudyCase& one : cases) RETURN_IF_ERROR(chooser.AddCase(one));
  return chooser.Choose();
}

std::vector<StudyCase> StoredCases(const Catalogue& catalogue, const StoredStudy& study,
                                   bool with_forgotten) {
  std::vector<StudyCase> cases;
  std::set<const Catalogue::Case*> listed = {nullptr};
  for (const StudyCase& one : study.cases) {
    const Catalogue::Case* tuned = catalogue.Find(one.values);
    // A key's values have their types, where the study's text has lost a list of one.
    if (listed.insert(tuned).second) cases.emplace_back(one).values = tuned->values;
  }
  for (const Catalogue::Case& one : catalogue.cases) {
    if (listed.contains(&one) || !(with_forgotten || catalogue.IsCurrent(one.keys.front())))
      continue;
    cases.push_back({.values = one.values});
  }
  return cases;
}

}  // namespace tuner
