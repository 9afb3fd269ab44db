// The environment in which a job's commands and workers start.
#pragma once

#include "runners/trial/trial.h"

namespace tuner {

// What a runner that was itself started by a trial would otherwise pass on.
Environment CleanEnvironment();

// What every step after the build, and a worker, learns of the device and of our own files.
Environment HostVariables(const Device& device);

// $TUNER_BUILD_CACHE goes into `environment`, and lasts as long as the claim. Null without one.
absl::StatusOr<std::unique_ptr<Claim>> ClaimBuildCache(const v1::Job& job, const Host& host,
                                                       Environment& environment);

// The workers that this job shares with others.
absl::StatusOr<std::shared_ptr<WorkerGroup>> FindWorkers(const v1::Job& job, const Device& device,
                                                         const Host& host, const Waiter& waiter);

}  // namespace tuner
