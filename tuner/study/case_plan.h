// One case of a study on one device model: its space, its baseline, and the jobs that it takes.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "search/models/estimate.h"
#include "search/space/space.h"
#include "tuner/study/study.h"
#include "tuner/v1/runner.pb.h"

namespace tuner {

// A job, with the content of its edited files by hash.
struct Work {
  v1::Job job;
  std::map<std::string, std::string> blobs;
  // Has the rest of its files.
  const SourceTree* source = nullptr;
};

// The most that a check's metrics may be: by a case's identity, and then by metric.
using MetricLimits = std::map<std::string, std::map<std::string, double>>;

// Names this process's jobs for the study, to whoever waits for them.
std::string OwnerOf(const Study& study);

// Runs the study's toolchain command as a prepare step.
Work ToolchainWork(const Study& study);

// Immutable and safe to share between threads. The study must outlive it. Errors are located.
class CasePlan {
 public:
  // Finds whatever is wrong with the study for this case before anything runs, but leaves an empty
  // space to RequireLegalConfiguration.
  static absl::StatusOr<CasePlan> Create(const Study& study, const StudyCase& study_case,
                                         const Values& device_hardware);

  const Study& study() const { return *study_; }
  const StudyCase& study_case() const { return case_; }
  const std::shared_ptr<const Space>& space() const { return space_; }
  const std::optional<Values>& baseline() const { return baseline_; }
  const std::optional<Estimate>& estimate() const { return estimate_; }

  absl::Status RequireLegalConfiguration() const;
  // A warning if the baseline is outside the space.
  std::optional<std::string> BaselineWarning() const;

  // As in parameters.h. The error is not located.
  absl::StatusOr<Values> ToConfiguration(const Values& written) const;

  // Builds, checks and measures the configuration.
  absl::StatusOr<Work> TrialWork(const Values& configuration) const;
  // Times the reference in the configuration's build.
  absl::StatusOr<Work> ReferenceWork(const Values& configuration) const;
  // Runs the check alone, in an unbuilt copy whose edited files hold only a syntax error.
  absl::StatusOr<Work> EditProbeWork() const;

 private:
  absl::Status Prepare(const Values& device_hardware);
  absl::Status TryEdits() const;
  void ChooseBuildNames();
  absl::StatusOr<FileTexts> EditedFiles(const Values& configuration, const Values& scope) const;
  Work MakeWork(const Values& scope, const FileTexts& files) const;

  const Study* study_ = nullptr;
  StudyCase case_;
  std::shared_ptr<const Space> space_;
  std::optional<Values> baseline_;
  std::optional<Estimate> estimate_;
  // The values that the build sees.
  std::set<std::string> build_names_;
};

}  // namespace tuner
