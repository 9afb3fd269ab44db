// Turning a measure step into samples and metrics.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "common/files/files.h"
#include "common/process/output.h"
#include "runners/profiles/samples.h"
#include "tuner/v1/runner.pb.h"

namespace tuner {

struct Profile {
  Samples samples;
  // The profiler's figures by its own names, in its own units.
  std::map<std::string, double> metrics;
  // The devices that the profiler says were used.
  std::set<std::string> device_ids;
};

// Reads one run of a measure command, from its output or from the files that it leaves.
class ProfileReader {
 public:
  virtual ~ProfileReader() = default;

  // Gets stdout and stderr while the command runs.
  virtual void Read(const Lines& lines) = 0;
  // Called once the command has succeeded, with its $TUNER_OUTPUT. Leaves at least one sample in
  // the profile, or says why there is none.
  virtual absl::Status Finish(const fs::path& output_dir) = 0;

  // What is known so far. Samples that come before Finish can cut a slow command short.
  virtual const Profile& profile() const = 0;
};

// The reader that the step asks for. By default each line `time_us=<number>` is a sample.
std::unique_ptr<ProfileReader> MakeProfileReader(const v1::Job::Measure& measure);

}  // namespace tuner
