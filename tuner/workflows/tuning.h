// The workflows that set up and run a search.
#pragma once

#include <variant>
#include "runners/devices/chips.h"
#include "runners/profiles/profiler_files.h"
#include "tuner/init/scaffold.h"
#include "tuner/workflows/context.h"

namespace tuner {

struct InitOptions {
  // One of InitKinds(), in any letter case. Default with `refresh`: the one that the study names.
  std::string kind;
  std::string folder = ".";
  // Tuning sites are looked for in these files and folders alone, if there are any.
  std::vector<std::string> only;
  std::vector<std::string> functions;
  // A model, or "npu", "gpu" or "cpu".
  std::string device;
  // Bring the folder's studies up to date with their source.
  bool refresh = false;
  // Write the skill for coding agents; without a kind, nothing else.
  bool skill = false;
};
struct InitSummary {
  std::string kind;
  Scaffold scaffold;
  std::string study_file;
  std::vector<std::string> written;
  // The configurations of the first case. None if the study is not yet valid.
  std::optional<double> legal;
  // What a refresh changed.
  std::string diff;
};
std::vector<std::string> InitKinds();
absl::StatusOr<InitSummary> Init(const Context& context, const InitOptions& given);

struct SpaceOptions {
  std::string file;
  std::string device_model;
  std::vector<std::string> cases;
};
struct SpaceSummary {
  struct Case {
    CasePlan plan;
    Census census;
  };

  std::unique_ptr<const Study> study;
  v1::Device device;
  std::vector<Case> cases;
  // An error if some case's space is empty. Its counts show which constraint to look at.
  absl::Status ending;
};
absl::StatusOr<SpaceSummary> CountSpace(const Context& context, const SpaceOptions& options);
// The model that is named, or else what a search for that `device_kind` would use on this host.
absl::StatusOr<v1::Device> DescribeDevice(const Context& context, const std::string& kind,
                                          const std::string& model);

struct TryOptions {
  std::string file;
  std::vector<std::string> values;
  std::vector<std::string> cases;
  std::string label;
  bool keep_workspace = false;
  RunnerChoice runners;
  // Get the commands' output as it comes, and each trial once it is stored.
  RunnerClient::EventSink on_event = [](const auto&) {};
  std::function<void(const v1::Trial&, const std::string& workspace)> on_trial = [](const auto&,
                                                                                    const auto&) {};
};
// kNotFound if a trial fails.
absl::Status Try(const Context& context, const TryOptions& options);

struct SearchRequest {
  std::string file;
  std::optional<std::string> strategy;
  std::optional<uint32_t> trials;
  std::optional<uint32_t> total_trials;
  std::optional<uint64_t> seed;
  std::optional<double> seconds;
  std::optional<double> target_time_us;
  std::optional<uint32_t> trials_without_gain;
  std::vector<std::string> cases;
  std::vector<std::string> retry;
  bool no_warm_start = false;
  bool keep_no_slower = false;
  RunnerChoice runners;
};
struct SearchReport {
  std::unique_ptr<const Study> study;
  // Its ending is also an error if some case is left without an answer.
  SearchSummary summary;
};
// An error if it ended with nothing to show.
absl::StatusOr<SearchReport> Search(const Context& context, const SearchRequest& request);

// As in a study's reader.
struct ReaderOptions {
  v1::Reader ToReader() const;

  std::string format;
  std::vector<std::string> kernels;
  std::optional<uint32_t> active_steps;
  uint32_t skip_calls = 0;
};
struct InspectOptions {
  std::string path;
  ReaderOptions reader;
};
absl::StatusOr<std::variant<Inspection, NpuTable>> Inspect(const InspectOptions& options);

}  // namespace tuner
