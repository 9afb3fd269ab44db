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
  absl::StatusOr<std::string> Submit() const;
  std::string OutputOf(const std::string& job) const;
  std::string JobScript() const;

  SlurmOptions options_;
  std::string name_;
  fs::path folder_;
  KeyFiles keys_;
  // Each job's last known state, by its id.
  std::map<std::string, std::string> jobs_;
  int false_starts_ = 0;
  int failed_polls_ = 0;
};

}  // namespace tuner
