// What a profiler's files say. The measure step and the commands that read profiles share it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/files/files.h"
#include "tuner/v1/study.pb.h"

namespace tuner {

using Metrics = std::map<std::string, double>;

// What `msprof op simulator` prints at its --timeout. It then reports the part that has run.
inline constexpr const char* kSimulatorTimeoutText = "The timeout has reached";

struct Inspection {
  // All launches of one name.
  struct Kernel {
    std::string name;
    // In the profiler's words: "mix", "AI_VECTOR_CORE".
    std::string core_type;
    int64_t launches = 0;
    double total_us = 0;
    // Of its first launch, where the files have single launches.
    std::optional<double> first_us;
    std::optional<double> block_dim;
  };

  // One core of a swimlane, in the terms of PyPTO's bubble log.
  struct Core {
    std::string name;
    int64_t tasks = 0;
    // From the first task's start on any core to the end of this one's last.
    double work_us = 0;
    double wait_us = 0;
    // The part of the wait in which a task was ready. Only the bubble log has it.
    std::optional<double> schedule_wait_us;
  };

  struct Task {
    std::string name;
    std::string core;
    double duration_us = 0;
  };

  // The reader's name.
  std::string format;
  // One for each call or step, each finite and positive.
  std::vector<double> samples_us;
  // Their median. If the files are sound but give no time, say because they hold several kernels
  // and none was named, the reason.
  absl::StatusOr<double> duration_us = absl::NotFoundError("no sample");
  // The steps that the time was shared among, where neither the files nor the reader gave them.
  std::optional<uint32_t> assumed_steps;
  // The kernels that the samples sum.
  std::vector<std::string> timed_kernels;
  // Of those kernels. docs/profiles.md lists the names.
  Metrics metrics;
  // The devices that they ran on, where the files say.
  std::set<std::string> device_ids;

  // Every kernel in the files, in the order of their first launches.
  std::vector<Kernel> kernels;
  // Of the last swimlane. The tasks are its ten longest, the longest first.
  std::vector<Core> cores;
  std::vector<Task> longest_tasks;
};

// A warning for the user if the time rests on a guess, and else empty.
std::string GuessIn(const Inspection& inspection);

// The names that Reader.format takes.
std::vector<std::string> ReaderFormats();

// Refuses settings that no files could satisfy. Errors carry the reader's field (AtField).
absl::Status CheckReader(const v1::Reader& reader);

// Reads the file or folder. An empty `reader.format` is told from the files. `output` is what the
// command printed, since the simulator's times are only there. kNotFound if there are no such
// files; kInvalidArgument, with the file and the place, if one is empty, cut off or malformed.
absl::StatusOr<Inspection> InspectProfile(const fs::path& path, const v1::Reader& reader,
                                          const std::string& output = "");

}  // namespace tuner
