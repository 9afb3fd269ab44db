// One job from its files to its result.
#pragma once

#include <functional>

#include "runners/devices/devices.h"
#include "runners/worker/workers.h"
#include "runners/workspace/blobs.h"
#include "runners/workspace/work_folder.h"
#include "tuner/v1/runner.pb.h"

namespace tuner {

// What the jobs of one runner share.
struct Host {
  const Devices& devices;
  const WorkFolder& folder;
  Blobs& blobs;
  Workers& workers;
};

// Whoever asked for the job. Both are called on the thread that runs it.
struct Client {
  // Gets every event but the result.
  std::function<void(const v1::JobEvent&)> send;
  std::function<bool()> cancelled;
};

// Returns once the job's processes are gone. The only errors are kCancelled, a missing blob, and
// kInvalidArgument for a bad job or one that ran on another device than its own; any other trouble
// of ours is the outcome `host_fault`. Jobs may run at once.
absl::StatusOr<v1::JobResult> RunJob(const v1::Job& job, const Host& host, const Client& client);

}  // namespace tuner
