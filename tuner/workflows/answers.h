// The workflows that choose and ship configurations.
#pragma once

#include "tuner/catalogue/portfolio.h"
#include "tuner/catalogue/recheck.h"
#include "tuner/workflows/context.h"

namespace tuner {

struct BestOptions {
  std::string study;
  // Pairs, or the name of a case.
  std::vector<std::string> case_values;
  std::string cases_file;
  std::string device_model;
  std::string study_file;
  size_t top = 1;
  bool exact = false;
  ReleaseChoice release;
};
// Gives each case's answer to `on_answer`. For a case of `cases_file` that may be why it has none,
// and the rest go on.
absl::Status Best(
    const Context& context, const BestOptions& options,
    const std::function<void(const Values&, const absl::StatusOr<Answer>&)>& on_answer);

struct PortfolioRequest {
  std::string study;
  size_t size = 1;
  std::vector<std::string> cases;
  std::string device_model;
  // With it, what was guessed is run.
  std::string study_file;
  ReleaseChoice release;
  RunnerChoice runners;
};
struct PortfolioSummary {
  std::string device_model;
  Portfolio portfolio;
  // An error if some cases are not served.
  absl::Status ending;
};
absl::StatusOr<PortfolioSummary> MakePortfolio(const Context& context,
                                               const PortfolioRequest& request);

struct ExportRequest {
  std::string study;
  // One of ExportFormats(). Default: by the output's extension.
  std::string format;
  // Default: nothing is written.
  std::string output;
  std::string device_model;
  std::string study_file;
  std::vector<std::string> cases;
  std::string inferred_cases_file;
  std::optional<size_t> size;
  std::string name_space;
  // For an engine's files: `name=value` pairs that every row gets.
  std::string given_pairs;
  ReleaseChoice release;
  bool allow_stale = false;
  bool allow_unverified = false;
};
struct ExportSummary {
  std::string format;
  std::string text;
  size_t cases = 0;
  size_t configurations = 0;
  // Those that were written.
  std::vector<std::string> files;
  // Empty for the work in progress.
  std::string release;
};
std::vector<std::string> ExportFormats();
absl::StatusOr<ExportSummary> Export(const Context& context, const ExportRequest& request);

struct ApplyOptions {
  std::string file;
  // Default: the one configuration that is best for all cases.
  std::string chosen_case;
  std::string device_model;
  // With neither, nothing is written.
  std::string output;
  bool in_place = false;
  bool allow_unverified = false;
  RunnerChoice runners;
};
struct ApplySummary {
  Values winner;
  bool is_baseline = false;
  // The baseline was timed with edits that differ from the source as written.
  bool source_lacks_baseline = false;
  // The parameters that no edit holds.
  Values unedited;
  // The winner's figures on each case.
  std::vector<Portfolio::Entry> entries;
  fs::path source_dir;
  std::vector<std::string> changed;
  std::string diff;
};
absl::StatusOr<ApplySummary> Apply(const Context& context, const ApplyOptions& options);

struct RecheckOptions {
  std::string file;
  std::vector<std::string> cases;
  double threshold_percent = 5;
  // The start of a revision.
  std::string against;
  // What is timed again. `against` asks for the work in progress.
  ReleaseChoice release;
  // Also the configurations of an export of this size.
  std::optional<size_t> size;
  RunnerChoice runners;
};
struct RecheckSummary {
  struct Line {
    CaseSummary summary;
    EarlierWinner earlier;
    Rechecked now;
  };

  std::string study;
  std::string revision;
  bool several_models = false;
  std::vector<Line> lines;
  size_t regressions = 0;
  // Empty for the work in progress.
  std::string release;
};
absl::StatusOr<RecheckSummary> Recheck(const Context& context, const RecheckOptions& options);

}  // namespace tuner
