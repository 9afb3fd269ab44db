#include "tuner/scheduler/time_split.h"

#include <algorithm>

namespace tuner {

void TimeAccount::Switch(Activity activity, double now_seconds) {
  seconds_[static_cast<int>(activity_)] += now_seconds - since_seconds_;
  activity_ = activity;
  since_seconds_ = now_seconds;
}

void TimeAccount::AddJob(const v1::JobResult& result, size_t devices) {
  // Workers start side by side.
  jobs_.start_up = std::max(jobs_.start_up, result.worker_start_seconds());
  for (const v1::StepResult& step : result.steps()) {
    if (step.name() == "check") jobs_.checking += step.seconds() / devices;
    if (step.name() == "measure") jobs_.timing += step.seconds() / devices;
    if (step.name() == "prepare" || (step.name() == "build" && !result.build_cached()))
      jobs_.building += step.seconds();
  }
}

TimeSplit TimeAccount::Split(double now_seconds) {
  Switch(activity_, now_seconds);
  const auto of = [this](Activity activity) { return seconds_[static_cast<int>(activity)]; };
  TimeSplit split{.start_up = of(Activity::kStartUp),
                  .thinking = of(Activity::kThinking),
                  .confirming = of(Activity::kConfirming),
                  .other = of(Activity::kTrials)};
  for (const auto part :
       {&TimeSplit::start_up, &TimeSplit::checking, &TimeSplit::timing, &TimeSplit::building}) {
    const double seconds = std::min(jobs_.*part, split.other);
    split.*part += seconds;
    split.other -= seconds;
  }
  return split;
}

}  // namespace tuner
