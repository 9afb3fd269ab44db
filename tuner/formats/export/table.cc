#include "tuner/formats/export/table.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/catalogue/portfolio.h"

namespace tuner {
namespace {

class TableMaker {
 public:
  TableMaker(const Catalogue& catalogue, const StudyKnowledge& knowledge,
             const ExportOptions& options)
      : catalogue_(catalogue),
        study_(knowledge.study),
        options_(options),
        table_{.study = catalogue.current.study().name(),
               .revision = catalogue.revision,
               .device_model = catalogue.current.device_model(),
               .toolchain = catalogue.current.toolchain(),
               .release = catalogue.ReleaseName(),
               .formulas = knowledge.formulas} {}

  absl::StatusOr<ExportTable> Make() {
    const auto stored =
        StoredCases(catalogue_, study_, options_.allow_stale || !options_.selectors.empty());
    if (const size_t forgotten = catalogue_.cases.size() - stored.size(); forgotten > 0) {
      table_.notices.push_back(fmt::format(
          "left out {} cases that are stale and not in the study; --allow-stale keeps them",
          forgotten));
    }
    ASSIGN_OR_RETURN(const auto cases,
                     SelectCases(stored, options_.selectors, "the study " + table_.study));
    RETURN_IF_ERROR(options_.size ? AddPortfolio(cases) : AddAnswers(cases));
    for (const Values& asked : options_.inferred_cases) RETURN_IF_ERROR(AddInferred(asked));
    if (chosen_.empty())
      return NotFound("no case has a result to export; see `tuner trials {}`", table_.study);
    RETURN_IF_ERROR(RequirePermission());
    if (!unconfirmed_.empty())
      table_.notices.push_back("no search has confirmed the best for " + Listed(unconfirmed_));
    RETURN_IF_ERROR(NumberConfigurations());
    return std::move(table_);
  }

 private:
  struct Chosen {
    ExportTable::Row row;
    Values configuration;
  };

  void Add(const Values& case_values, const Choice& choice, const v1::Key& key) {
    Values ordered;
    for (const Parameter& parameter : study_.parameters) {
      if (const Value* value = choice.configuration.Find(parameter.name))
        ordered.Set(parameter.name, *value);
    }
    if (ordered.size() != study_.parameters.size() || ordered != choice.configuration) {
      return LeaveOut(case_values, "its best has other parameters than the study");
    }
    chosen_.push_back({{.case_values = case_values,
                        .time_us = choice.time_us,
                        .verified = choice.verified,
                        .key = key,
                        .stale = !catalogue_.IsCurrent(key)},
                       ordered});
  }

  void LeaveOut(const Values& case_values, const std::string& reason) {
    table_.notices.push_back(fmt::format("left out '{}': {}", FormatPairs(case_values), reason));
  }

  absl::Status AddOrLeaveOut(const Values& case_values, const absl::StatusOr<Answer>& answer) {
    if (answer.ok()) {
      Add(FromWire(answer->key.case_values()), answer->choice, answer->key);
      if (!answer->choice.verdict && !answer->inferred() && answer->choice.verified)
        unconfirmed_.push_back(FormatPairs(case_values));
    }
    if (!absl::IsNotFound(answer.status())) return answer.status();
    LeaveOut(case_values, MessageOf(answer.status()));
    return absl::OkStatus();
  }

  absl::Status AddAnswers(const std::vector<StudyCase>& cases) {
    for (const StudyCase& one : cases) {
      RETURN_IF_ERROR(
          AddOrLeaveOut(one.values, ExactAnswer(catalogue_, *catalogue_.Find(one.values))));
    }
    return absl::OkStatus();
  }

  absl::Status AddPortfolio(const std::vector<StudyCase>& cases) {
    ASSIGN_OR_RETURN(const Portfolio portfolio,
                     ChoosePortfolio(catalogue_, cases, {.size = *options_.size}));
    for (const Portfolio::Entry& entry : portfolio.entries) {
      if (!entry.key) {
        LeaveOut(entry.study_case.values, "no trial of it succeeded");
        continue;
      }
      if (!entry.member) {
        return NotFound("with --size {} nothing works on '{}'; give a larger one", *options_.size,
                        entry.study_case.Label());
      }
      Add(entry.study_case.values,
          {portfolio.members[*entry.member], entry.time_us, entry.verified}, *entry.key);
      if (entry.regresses()) {
        table_.notices.push_back(
            fmt::format("'{}' is slower than with the baseline", entry.study_case.Label()));
      }
    }
    return absl::OkStatus();
  }

  absl::Status AddInferred(const Values& asked) {
    const auto is_asked = [&](const Chosen& one) { return one.row.case_values == asked; };
    if (catalogue_.Find(asked) != nullptr || std::ranges::any_of(chosen_, is_asked))
      return absl::OkStatus();
    RETURN_IF_ERROR(catalogue_.RequireKnownNames(asked));
    return AddOrLeaveOut(asked, inference_.Infer(asked));
  }

  absl::Status RequirePermission() const {
    std::vector<std::string> stale;
    std::vector<std::string> unverified;
    for (const auto& [row, configuration] : chosen_) {
      if (row.stale && !options_.allow_stale) stale.push_back(FormatPairs(row.case_values));
      if (!row.verified && !options_.allow_unverified)
        unverified.push_back(FormatPairs(row.case_values));
    }
    if (!stale.empty()) {
      return NotFound(
          "the results for {} are stale: run `tuner recheck` or `tuner search`, or give "
          "--allow-stale",
          Listed(stale));
    }
    if (unverified.empty()) return absl::OkStatus();
    return NotFound(
        "the choices for {} have never passed a check there: run `tuner {}`, or give "
        "--allow-unverified",
        Listed(unverified),
        options_.size
            ? fmt::format("portfolio {} --size {} --study FILE", table_.study, *options_.size)
            : "recheck FILE");
  }

  size_t PlaceOf(const Values& configuration) {
    const auto [known, is_new] = places_.try_emplace(configuration.Identity(), places_.size());
    if (is_new) table_.configurations.push_back(configuration);
    return known->second;
  }

  absl::Status NumberConfigurations() {
    const std::vector<std::string> names = chosen_.front().row.case_values.Names();
    std::ranges::stable_sort(chosen_, {}, [&](const Chosen& one) {
      std::vector<Value> values;
      for (const std::string& name : names) {
        if (const Value* value = one.row.case_values.Find(name)) values.push_back(*value);
      }
      return values;
    });
    std::vector<Values> candidates;
    std::vector<v1::Key> keys;
    if (study_.baseline) candidates.push_back(*study_.baseline);
    for (const auto& [row, configuration] : chosen_) {
      candidates.push_back(configuration);
      if (const auto baseline = study_.BaselineOf(row.case_values)) candidates.push_back(*baseline);
      keys.push_back(row.key);
    }
    ASSIGN_OR_RETURN(const std::set<std::string> wrong, WrongAmong(candidates, keys));
    // A baseline serves cases that it has never run on, so it must not have failed on any.
    const auto place_fallback = [&](const std::optional<Values>& baseline) {
      const bool is_right = baseline && !wrong.contains(baseline->Identity());
      return is_right ? std::optional(PlaceOf(*baseline)) : std::nullopt;
    };
    table_.baseline = place_fallback(study_.baseline);
    if (study_.baseline && !table_.baseline) {
      table_.notices.emplace_back(
          "the baseline has failed a check, so a case that no row can serve gets no configuration");
    }
    for (auto& [row, configuration] : chosen_) {
      row.configuration = PlaceOf(configuration);
      row.baseline = place_fallback(study_.BaselineOf(row.case_values));
      row.exact_only = wrong.contains(configuration.Identity());
      table_.rows.push_back(row);
    }
    return absl::OkStatus();
  }

  // The identities of those that have failed a check on any case.
  absl::StatusOr<std::set<std::string>> WrongAmong(std::vector<Values> configurations,
                                                   const std::vector<v1::Key>& keys) const {
    std::set<std::string> seen;
    std::erase_if(configurations,
                  [&](const Values& one) { return !seen.insert(one.Identity()).second; });
    ASSIGN_OR_RETURN(const std::vector<bool> are_wrong, catalogue_.AreWrong(configurations, keys));
    std::set<std::string> wrong;
    for (size_t i = 0; i < configurations.size(); ++i) {
      if (are_wrong.at(i)) wrong.insert(configurations[i].Identity());
    }
    return wrong;
  }

  const Catalogue& catalogue_;
  Inference inference_{catalogue_};
  const StoredStudy& study_;
  const ExportOptions& options_;
  ExportTable table_;
  std::vector<Chosen> chosen_;
  std::vector<std::string> unconfirmed_;
  std::map<std::string, size_t> places_;
};

}  // namespace

absl::StatusOr<ExportTable> MakeExportTable(const Catalogue& catalogue,
                                            const ExportOptions& options) {
  ASSIGN_OR_RETURN(const StudyKnowledge knowledge, StudyKnowledge::Read(catalogue.current));
  return TableMaker(catalogue, knowledge, options).Make();
}

}  // namespace tuner
