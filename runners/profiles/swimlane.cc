// PyPTO's merged_swimlane.json and bubble_analysis.log.
#include <absl/strings/match.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "runners/profiles/formats.h"
#include "runners/profiles/launches.h"

namespace tuner {
namespace {

using Core = Inspection::Core;

constexpr size_t kLongestTasks = 10;
constexpr double kPercent = 100;

// The others are the AI CPUs, and "Fake Core", whose placeholders can lie outside the real span.
bool IsAiCore(const std::string& name) {
  return name.starts_with("AIC_") || name.starts_with("AIV_");
}

double BusyUs(const Core& core) { return core.work_us - core.wait_us; }

// One launch.
struct Lanes {
  std::vector<Core> cores;
  std::vector<Inspection::Task> tasks;
};

Lanes LanesOf(const nlohmann::json& events) {
  const auto lane_of = [](const nlohmann::json& event) {
    return std::pair(event.value("pid", nlohmann::json()), event.at("tid"));
  };
  // A core whose tasks overlap has two lanes of one name.
  std::map<std::pair<nlohmann::json, nlohmann::json>, std::string> names;
  for (const nlohmann::json& event : events) {
    if (event.value("ph", "") == "M" && event.value("name", "") == "thread_name") {
      names[lane_of(event)] = event.at("args").at("name");
    }
  }
  struct Span {
    int64_t tasks = 0;
    double busy_us = 0;
    double end_us = 0;
  };
  std::map<std::string, Span> spans;
  double start_us = std::numeric_limits<double>::infinity();
  Lanes lanes;
  for (const nlohmann::json& event : events) {
    if (event.value("ph", "") != "X" || !IsAiCore(names[lane_of(event)])) continue;
    const std::string& core = names[lane_of(event)];
    const double at_us = event.at("ts");
    const double duration_us = event.at("dur");
    start_us = std::min(start_us, at_us);
    Span& span = spans[core];
    span = {span.tasks + 1, span.busy_us + duration_us, std::max(span.end_us, at_us + duration_us)};
    lanes.tasks.push_back({event.value("name", ""), core, duration_us});
  }
  for (const auto& [name, span] : spans) {
    const double work_us = span.end_us - start_us;
    lanes.cores.push_back({name, span.tasks, work_us, work_us - span.busy_us});
  }
  return lanes;
}

absl::StatusOr<Lanes> ReadTrace(const fs::path& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadProfileText(path));
  try {
    return LanesOf(nlohmann::json::parse(text).at("traceEvents"));
  } catch (const nlohmann::json::parse_error& error) {
    return BadInput("{}: {} at byte {}", path.native(),
                    error.byte > text.size() ? "is cut off" : "is not JSON", error.byte);
  } catch (const nlohmann::json::exception& error) {
    return BadInput("{}: is not a swimlane: {}", path.native(), error.what());
  }
}

absl::StatusOr<std::vector<Core>> ReadBubbleLog(const fs::path& path) {
  static const RE2 heading(R"(\[([^\]\n]+)\] Execute task num:\s*(\d+))");
  // Numbers are as Python prints them, and overlapping tasks make waits negative.
  static const RE2 times(R"(.*\s+Core Total Work Time:\s*(\S+)\s+Total Wait Time:\s*(\S+)\s+)"
                         R"(Wait Schedule Time:\s*(\S+)\s+Wait Predecessor Time:)");
  ASSIGN_OR_RETURN(const std::string text, ReadProfileText(path));
  std::vector<Core> cores;
  re2::StringPiece rest(text);
  for (Core core; RE2::FindAndConsume(&rest, heading, &core.name, &core.tasks);) {
    double schedule_wait_us = 0;
    if (!RE2::Consume(&rest, times, &core.work_us, &core.wait_us, &schedule_wait_us)) {
      return BadInput("{}: the times of {} are cut off", path.native(), core.name);
    }
    core.schedule_wait_us = schedule_wait_us;
    if (IsAiCore(core.name) && core.tasks > 0) cores.push_back(core);
  }
  return cores;
}

// `trace` or `log` may be empty.
absl::StatusOr<Lanes> ReadLaunch(const fs::path& trace, const fs::path& log) {
  Lanes lanes;
  if (!trace.empty()) {
    ASSIGN_OR_RETURN(lanes, ReadTrace(trace));
  }
  if (!log.empty()) {
    ASSIGN_OR_RETURN(const std::vector<Core> logged, ReadBubbleLog(log));
    if (trace.empty()) lanes.cores = logged;
    for (Core& core : lanes.cores) {
      const auto found = std::ranges::find(logged, core.name, &Core::name);
      if (found == logged.end())
        return BadInput("{}: is cut off: it lacks {}", log.native(), core.name);
      core.schedule_wait_us = found->schedule_wait_us;
    }
  }
  if (lanes.cores.empty()) {
    return BadInput("{}: no task ran on an AIC or AIV core",
                    (trace.empty() ? log : trace).native());
  }
  return lanes;
}

// 1 less the standard deviation over the mean.
double Balance(const std::vector<double>& values) {
  double mean = 0;
  double variance = 0;
  for (const double value : values) mean += value / values.size();
  for (const double value : values) variance += std::pow(value - mean, 2) / values.size();
  return mean > 0 ? 1 - std::sqrt(variance) / mean : 1;
}

Metrics MetricsOf(const std::vector<Core>& cores, double end_to_end_us) {
  MetricMeans means;
  Metrics metrics = {{"cores", cores.size()}};
  std::map<std::string, std::vector<double>> busy_us;
  for (const Core& core : cores) {
    const std::string side = core.name.starts_with("AIC") ? "aic" : "aiv";
    const double busy = BusyUs(core);
    busy_us[side].push_back(busy);
    metrics["tasks"] += static_cast<double>(core.tasks);
    metrics["busy_time(us)"] += busy;
    for (const std::string& prefix : {std::string(), side + "_"}) {
      if (core.work_us > 0)
        means.Add(prefix + "core_utilization(%)", kPercent * busy / core.work_us);
      if (const auto& bubble = core.schedule_wait_us; bubble && busy + *bubble > 0) {
        means.Add(prefix + "bubble_ratio(%)", kPercent * *bubble / (busy + *bubble));
      }
    }
  }
  metrics.merge(means.Means());
  metrics["aicore_utilization(%)"] =
      kPercent * metrics["busy_time(us)"] / (cores.size() * end_to_end_us);
  for (const auto& [side, times_us] : busy_us) {
    AddSpread(side, times_us, metrics);
    metrics[side + "_load_balance(%)"] = kPercent * Balance(times_us);
  }
  return metrics;
}

}  // namespace

absl::StatusOr<Inspection> ReadSwimlane(const ProfileInput& input) {
  Inspection inspection;
  MetricMeans means;
  const auto is_trace = [](const fs::path& file) {
    return absl::EndsWithIgnoreCase(file.native(), ".json");
  };
  // A log cut off between two cores looks whole, so it stands alone only where there is no trace.
  const bool has_traces = std::ranges::any_of(input.files, is_trace);
  for (const fs::path& file : input.files) {
    if (has_traces && !is_trace(file)) continue;
    fs::path log = has_traces ? file.parent_path() / "bubble_analysis.log" : file;
    if (std::error_code ignored; !fs::exists(log, ignored)) log.clear();
    ASSIGN_OR_RETURN(Lanes lanes, ReadLaunch(has_traces ? file : "", log));
    const double end_to_end_us = std::ranges::max(lanes.cores, {}, &Core::work_us).work_us;
    if (inspection.samples_us.size() >= input.reader.skip_calls()) {
      means.Add(MetricsOf(lanes.cores, end_to_end_us));
    }
    inspection.samples_us.push_back(end_to_end_us);
    std::ranges::stable_sort(lanes.tasks, std::greater(), &Inspection::Task::duration_us);
    lanes.tasks.resize(std::min(lanes.tasks.size(), kLongestTasks));
    inspection.cores = std::move(lanes.cores);
    inspection.longest_tasks = std::move(lanes.tasks);
  }
  std::ranges::sort(inspection.cores, {}, [](const Core& core) {
    return std::tuple(core.name.substr(0, 3), core.name.size(), core.name);
  });
  inspection.metrics = means.Means();
  return inspection;
}

}  // namespace tuner
