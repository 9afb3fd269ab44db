// The workflows of a team that shares a database: its releases, and its running searches.
#pragma once

#include "tuner/catalogue/release.h"
#include "tuner/workflows/context.h"

namespace tuner {

struct ReleaseOverview {
  v1::Publication publication;
  bool current = false;
  // The newest that made it current again.
  std::optional<v1::Publication> restoration;
  // Without their cases.
  std::vector<v1::Search> targets;
  size_t cases = 0;
};

struct PublishOptions {
  std::string file;
  // Default: r1, r2 and so on.
  std::optional<std::string> name;
  std::string note;
  std::vector<std::string> cases;
  std::vector<std::string> device_models;
  std::string toolchain;
  bool allow_unverified = false;
};
absl::StatusOr<ReleaseOverview> Publish(const Context& context, const PublishOptions& options);

// Newest first.
absl::StatusOr<std::vector<ReleaseOverview>> ListReleases(const Context& context,
                                                          const std::string& study);
absl::StatusOr<ReleaseOverview> MakeCurrent(const Context& context, const std::string& study,
                                            const std::string& name);

struct ReleaseDifference {
  // `changes` point into these.
  std::shared_ptr<const Release> before;
  std::shared_ptr<const Release> after;
  std::vector<ReleaseChange> changes;
};
absl::StatusOr<ReleaseDifference> CompareReleases(const Context& context, const std::string& study,
                                                  const std::string& before,
                                                  const std::string& after);

struct TeamStatus {
  // A device that a running search uses, or that a named runner has.
  struct Device {
    std::string runner;
    std::string id;
    std::string model;
    // "working", "idle" or "unusable".
    std::string state;
    // Whose jobs it has, or why it is unusable.
    std::vector<std::string> doing;
  };

  // Oldest first.
  std::vector<v1::Activity> searches;
  std::vector<Device> devices;
  // For each named runner that did not answer, its name and why.
  std::vector<std::pair<std::string, std::string>> silent_runners;
};
// Also asks the runners that `runners` names, if any.
absl::StatusOr<TeamStatus> ReadStatus(const Context& context, const RunnerChoice& runners);

// `which` is the start of a search's id, or the name of a study that has one running.
absl::StatusOr<v1::Activity> Cancel(const Context& context, const std::string& which);

}  // namespace tuner
