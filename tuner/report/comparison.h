// `tuner compare`: two profiles, trials or revisions side by side.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/values/value.h"
#include "runners/profiles/profiler_files.h"
#include "tuner/report/phrases.h"

namespace tuner {

class StoreClient;

// One of the two things that are compared.
struct Comparand {
  // What it measured on one case and device model.
  struct Measurement {
    // Both are empty for a profile.
    std::string device_model;
    Values case_values;
    std::string timing_method;
    // None if it failed, and then `failure` says how.
    std::optional<double> time_us;
    std::string failure;
    // Of one run, and the times of all runs of the same configuration.
    std::vector<double> samples_us;
    std::vector<double> repeats_us;
    Metrics metrics;
    // What else to show of it, by the phrase that names it.
    std::vector<std::pair<std::string, std::string>> facts;
  };

  // Refuses a profile that gives no time.
  static absl::StatusOr<Comparand> OfProfile(const fs::path& path, const v1::Reader& reader);
  // The trial or the revision that starts with `digits`, of any study if `study` is empty. A
  // revision stands for its best known configuration on each case.
  static absl::StatusOr<Comparand> OfStored(const StoreClient& store, const std::string& digits,
                                            const std::string& study);

  // As the user gave it.
  std::string name;
  bool is_revision = false;
  // At least one, and several only for a revision.
  std::vector<Measurement> measurements;
};

struct Comparison {
  struct Pair {
    using MetricPairs =
        std::map<std::string, std::pair<std::optional<double>, std::optional<double>>>;

    // Each metric of either side, before and after.
    MetricPairs BothMetrics() const;
    // False if the sides are known to be of different cases or device models.
    bool Comparable() const;
    // Nothing if they are not comparable, if either has no time, or if the change is over 2% and
    // each has only one sample.
    std::optional<bool> WithinNoise() const;
    std::optional<double> BeforeUs() const { return before ? before->time_us : std::nullopt; }
    std::optional<double> AfterUs() const { return after ? after->time_us : std::nullopt; }
    const Comparand::Measurement& Either() const { return before ? *before : *after; }

    // One may be absent, where a revision lacks the case.
    std::optional<Comparand::Measurement> before;
    std::optional<Comparand::Measurement> after;
  };

  // Refuses different timing methods.
  static absl::StatusOr<Comparison> Of(const Comparand& before, const Comparand& after);

  Document ToDocument(const Phrases& say) const;

  std::string before_name;
  std::string after_name;
  std::vector<Pair> pairs;
};

}  // namespace tuner
