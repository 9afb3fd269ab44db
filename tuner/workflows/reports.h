// The workflows that write reports.
#pragma once

#include "tuner/report/comparison.h"
#include "tuner/workflows/tuning.h"

namespace tuner {

// Where a document goes, and in which language.
struct DocumentOptions {
  // Empty for Markdown in the summary.
  std::string output;
  std::string language = "en";
};

struct ReportOptions {
  std::string study;
  DocumentOptions document;
  std::string team_folder;
  std::string device_model;
  std::vector<std::string> cases;
  // The working copy whose rounds are shown. Default: the current folder's, if they are of this
  // study, and else the newest.
  std::string study_file;
  // Stored studies of other kernels for the same cases.
  std::vector<std::string> beside;
};
struct ReportSummary {
  std::vector<fs::path> written;
  // The report, if nothing is written.
  std::string markdown;
};
absl::StatusOr<ReportSummary> Report(const Context& context, const ReportOptions& options);

struct CompareOptions {
  std::string before;
  std::string after;
  std::string study;
  DocumentOptions document;
  ReaderOptions reader;
};
struct CompareSummary {
  std::string timing_method;
  Comparison comparison;
  std::string markdown;
  // An error if there are no two times to compare.
  absl::Status ending;
};
absl::StatusOr<CompareSummary> Compare(const Context& context, const CompareOptions& options);

}  // namespace tuner
