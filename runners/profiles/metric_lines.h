// The lines `metric.<name>=<number>` of a trial's commands, and the limits on them.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "common/process/output.h"
#include "tuner/v1/runner.pb.h"

namespace tuner {

// Passes on each whole line of `text` that holds `mark`, and skips the rest at memmem's speed.
void ForEachLineWith(std::string_view mark, std::string_view text,
                     const std::function<void(std::string_view)>& visit);

class MetricLines {
 public:
  static constexpr size_t kMaxMetrics = 1000;

  // The check must outlive it.
  explicit MetricLines(const v1::Job::Check& check) : limits_(check.metric_limits()) {}

  // Of several lines with one name the largest counts, and NaN is larger than all.
  void Read(const Lines& lines);
  void Clear() { metrics_.clear(); }

  // Why the metrics so far break a limit, if they do. One that is not finite breaks any.
  std::optional<std::string> BrokenLimit() const;
  // Names a metric that has a limit and no line.
  std::optional<std::string> Unreported() const;
  // Adds those that are finite.
  void AddTo(v1::JobResult& result) const;

 private:
  const google::protobuf::Map<std::string, double>& limits_;
  std::map<std::string, double> metrics_;
};

}  // namespace tuner
