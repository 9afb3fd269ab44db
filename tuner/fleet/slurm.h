// Runners as Slurm jobs, for the length of one search.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tuner/fleet/keys.h"

namespace tuner {

struct SlurmOptions {
  int jobs = 0;
  // Passed to sbatch as they are.
  std::vector<std::string> sbatch_options;
  // On a file system that the nodes share with this host. Empty is ~/.cache/tuner-slurm.
  fs::path folder;
};

// Destroying it cancels the jobs and removes their keys. Not thread-safe.
class SlurmJobs {
 public:
  struct State {
    // Of the runners that are up.
    std::vector<std::string> addresses;
    // Whether some job is queued, starting or being replaced.
    bool expects_more = false;
    // What has happened since the last poll, for the user.
    std::vector<std::string> news;
  };

  // Makes keys for the runners, and submits nothing yet.
  static absl::StatusOr<std::unique_ptr<SlurmJobs>> Prepare(const SlurmOptions& options);
  ~SlurmJobs();

  const KeyFiles& keys() const { return keys_; }

  // Submits a job for each that is missing, such as one that was preempted. Fails if sbatch does,
  // or if jobs keep ending before their runner is up.
  absl::StatusOr<State> Poll();

 private:
  struct Job {
    // Empty unless sbatch named one.
    std::string cluster;
    std::string id;

    auto operator<=>(const Job&) const = default;
  };
  using JobStates = std::map<Job, std::string>;

  absl::StatusOr<Job> Submit() const;
  absl::StatusOr<JobStates> ListJobs() const;
  std::map<std::string, std::vector<std::string>> IdsByCluster() const;
  std::string OutputOf(const std::string& job) const;
  std::string JobScript() const;

  SlurmOptions options_;
  std::string name_;
  fs::path folder_;
  KeyFiles keys_;
  // As last known.
  JobStates jobs_;
  int false_starts_ = 0;
  int failed_polls_ = 0;
};

}  // namespace tuner
