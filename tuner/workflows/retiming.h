// Checking and timing chosen configurations in a confirmation's repeats, for the commands that
// search nothing.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "tuner/catalogue/portfolio.h"
#include "tuner/workflows/context.h"

namespace tuner {

// `options` names the purpose and the entrants. Gives the cases' summaries.
absl::StatusOr<std::vector<CaseSummary>> RunEntrants(const Context& context,
                                                     const RunnerChoice& runner_choice,
                                                     const Study& study, const Runners& runners,
                                                     const StoreClient& store,
                                                     SearchOptions options);

// Fills the gaps in what the current search has measured. It looks for runners only if there are
// any. All that it is given must outlive it.
class GapFiller {
 public:
  // Refuses a study whose files have changed since the search.
  static absl::StatusOr<GapFiller> Begin(const Context& context, const RunnerChoice& runner_choice,
                                         const Study& study, const StoreClient& store,
                                         const std::string& device_model);

  // As it is after the last run.
  const Catalogue& catalogue() const { return catalogue_; }

  // Runs each configuration on each of the cases where it is legal and has not run, or was not
  // checked. The case's own best runs beside them, so that its verdict stays fair.
  absl::Status Fill(const std::vector<StudyCase>& cases, const std::vector<Values>& configurations);

  // A portfolio in which no entry is a guess.
  absl::StatusOr<Portfolio> MeasuredPortfolio(const std::vector<StudyCase>& cases, size_t size);

 private:
  GapFiller(const Context& context, const RunnerChoice& runner_choice, const Study& study,
            Catalogue catalogue)
      : context_(&context),
        runner_choice_(&runner_choice),
        study_(&study),
        catalogue_(std::move(catalogue)) {}

  absl::StatusOr<std::vector<Values>> EntrantsOf(const StudyCase& study_case,
                                                 const std::vector<Values>& configurations);
  // Anew for each run, whose end closes them.
  absl::StatusOr<Runners> Connect() const;

  const Context* context_;
  const RunnerChoice* runner_choice_;
  const Study* study_;
  Catalogue catalogue_;
  // The identities of a case and a configuration that it has run, or found outside the space.
  std::set<std::pair<std::string, std::string>> attempted_;
};

}  // namespace tuner
