// What the server's page shows beyond what the commands print.
#pragma once

#include "tuner/advice/language.h"
#include "tuner/catalogue/catalogue.h"
#include "tuner/report/document.h"
#include "tuner/v1/round.pb.h"
#include "tuner/workflows/context.h"

namespace tuner {

// For each case on each device model, the key that got a trial last. The newest first.
absl::StatusOr<std::vector<v1::KeySummary>> ListTriedCases(const Context& context,
                                                           const std::string& study);
// That key of one case.
absl::StatusOr<v1::KeySummary> NewestKey(const Context& context, const std::string& study,
                                         const std::string& device_model,
                                         const Values& case_values);

struct AnsweredCases {
  // The one that was asked for, or else the first of those that can be.
  std::string device_model;
  std::set<std::string> device_models;
  // Empty for the work in progress.
  std::string release;
  // In the study's order. None if it has no trial.
  std::vector<StudyCase> cases;
};
absl::StatusOr<AnsweredCases> ListAnsweredCases(const Context& context, Catalogue::Query query);

// Of all working copies, the newest first, each with its source's folder.
absl::StatusOr<std::vector<std::pair<std::string, v1::Round>>> ListEveryonesRounds(
    const Context& context, const std::string& study, size_t most);

// From the source as it was written to the source with the trial's values, as it would ship.
absl::StatusOr<std::string> DiffOfTrial(const Context& context, const v1::Trial& trial);

struct CaseCharts {
  // How many they rest on: the newest, if the key has very many.
  size_t trials = 0;
  std::vector<Document::Charts> groups;
};
// The report's chart of the search's progress, or else its charts of what the parameters do, which
// take longer.
absl::StatusOr<CaseCharts> DrawCase(const Context& context, const v1::Key& key, Language language,
                                    bool of_parameters);

}  // namespace tuner
