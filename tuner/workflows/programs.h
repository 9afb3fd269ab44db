// The workflows that tune the Triton kernels of a whole Python program.
#pragma once

#include "tuner/init/recorded.h"
#include "tuner/workflows/context.h"

namespace tuner {

struct RecordOptions {
  std::vector<std::string> command;
  std::string output;
  // Of saved tensors.
  double max_gib = 2;
};
struct RecordSummary {
  // The program's.
  int exit_status = 0;
  std::vector<RecordedKernel> kernels;
};
absl::StatusOr<RecordSummary> Record(const Context& context, const RecordOptions& options);

struct TuneOptions : RecordOptions {
  // For all searches together.
  double seconds = 40;
  RunnerChoice runners;
};
struct TunedKernel {
  struct Case {
    RecordedKernel::Case recorded;
    // Empty if the program's own values stay.
    Values config;
    double before_us = 0;
    double after_us = 0;
  };

  // Its `skipped` also says why it was not searched.
  RecordedKernel recorded;
  // Those with a verdict.
  std::vector<Case> cases;
};
struct TuneSummary {
  int exit_status = 0;
  std::vector<TunedKernel> kernels;
  // Empty if the program failed, and nothing was tuned.
  std::string table;
  absl::Status ending;
};
absl::StatusOr<TuneSummary> Tune(const Context& context, const TuneOptions& options);

struct RunOptions {
  std::vector<std::string> command;
  std::string table;
};
// Becomes the program, and so returns only an error.
absl::Status RunTuned(const RunOptions& options);

}  // namespace tuner
