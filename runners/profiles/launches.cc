#include "runners/profiles/launches.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fnmatch.h>

#include <algorithm>

#include "common/text/text.h"

namespace tuner {
namespace {

using Chosen = std::vector<const Launch*>;

constexpr uint32_t kDefaultActiveSteps = 5;
constexpr size_t kNamesShown = 4;

std::vector<Inspection::Kernel> KernelsOf(const std::vector<Launch>& launches, Grouping grouping) {
  std::vector<Inspection::Kernel> kernels;
  std::map<std::string, size_t> places;
  for (const Launch& launch : launches) {
    const auto [place, is_new] = places.emplace(launch.name, kernels.size());
    if (is_new) {
      Inspection::Kernel& added = kernels.emplace_back();
      added.name = launch.name;
      added.core_type = launch.core_type;
      if (grouping != Grouping::kTotals) added.first_us = launch.duration_us;
      if (launch.metrics.contains("block_dim")) added.block_dim = launch.metrics.at("block_dim");
    }
    kernels[place->second].launches += launch.count;
    kernels[place->second].total_us += launch.duration_us;
  }
  return kernels;
}

std::string ListNames(const std::vector<Inspection::Kernel>& kernels) {
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(kernels.size(), kNamesShown); ++i)
    names.push_back(kernels[i].name);
  if (kernels.size() > kNamesShown)
    names.push_back(fmt::format("and {} more", kernels.size() - kNamesShown));
  return Printable(absl::StrJoin(names, ", "));
}

bool Matches(const std::string& glob, const Launch& launch) {
  return glob == launch.name || fnmatch(glob.c_str(), launch.name.c_str(), 0) == 0 ||
         (!launch.type.empty() && fnmatch(glob.c_str(), launch.type.c_str(), 0) == 0);
}

absl::StatusOr<Chosen> Choose(const std::vector<Launch>& launches, const v1::Reader& reader,
                              const std::vector<Inspection::Kernel>& kernels) {
  if (reader.kernels().empty() && kernels.size() > 1) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "the profile has {} kernels; name those of one call, or '*' for all: {}",
                 kernels.size(), ListNames(kernels));
  }
  for (const std::string& glob : reader.kernels()) {
    if (std::ranges::none_of(launches, [&](const Launch& one) { return Matches(glob, one); })) {
      return NotFound("no kernel matches '{}'; the profile has {}", glob, ListNames(kernels));
    }
  }
  Chosen chosen;
  for (const Launch& launch : launches) {
    const auto names_it = [&](const std::string& glob) { return Matches(glob, launch); };
    if (reader.kernels().empty() || std::ranges::any_of(reader.kernels(), names_it)) {
      chosen.push_back(&launch);
    }
  }
  return chosen;
}

uint32_t ActiveSteps(const v1::Reader& reader) {
  return reader.has_active_steps() ? reader.active_steps() : kDefaultActiveSteps;
}

absl::StatusOr<std::vector<Chosen>> CallsBySteps(const Chosen& chosen, const v1::Reader& reader) {
  std::vector<Chosen> calls;
  std::map<std::string, size_t> places;
  for (const Launch* launch : chosen) {
    // It ran between steps.
    if (launch->step.empty()) continue;
    const auto [place, is_new] = places.emplace(launch->step, calls.size());
    if (is_new) calls.emplace_back();
    calls[place->second].push_back(launch);
  }
  if (reader.has_active_steps() && calls.size() != reader.active_steps()) {
    return NotFound("the kernels ran in {} steps, and active_steps is {}", calls.size(),
                    reader.active_steps());
  }
  if (calls.back().size() <
          std::ranges::min(calls.begin()->size(), calls[calls.size() / 2].size()) &&
      calls.size() > 2) {
    return NotFound("the last step has fewer launches than the others: the profile is cut off");
  }
  return calls;
}

absl::StatusOr<std::vector<Chosen>> CallsByCounts(const Chosen& chosen, Grouping grouping,
                                                  const v1::Reader& reader) {
  std::map<std::string, Chosen> by_name;
  for (const Launch* launch : chosen) by_name[launch->name].push_back(launch);
  size_t count = chosen.size();
  for (const auto& [name, launches] : by_name) count = std::min(count, launches.size());
  const bool by_steps = grouping == Grouping::kByStep || reader.has_active_steps();
  if (by_steps) count = ActiveSteps(reader);
  for (const auto& [name, launches] : by_name) {
    if (launches.size() % count == 0) continue;
    return NotFound("the {} launches of {} do not divide into {} {}, or the profile is cut off",
                    launches.size(), name, count,
                    by_steps ? "steps: active_steps is wrong" : "calls: it is not part of each");
  }
  std::vector<Chosen> calls(count);
  for (const auto& [name, launches] : by_name) {
    for (size_t i = 0; i < launches.size(); ++i) {
      calls[i / (launches.size() / count)].push_back(launches[i]);
    }
  }
  return calls;
}

bool HaveSteps(const Chosen& chosen) {
  return std::ranges::any_of(chosen, [](auto* one) { return !one->step.empty(); });
}

absl::StatusOr<std::vector<Chosen>> CallsOf(const Chosen& chosen, Grouping grouping,
                                            const v1::Reader& reader) {
  if (grouping == Grouping::kTotals) {
    const int64_t most = std::ranges::max(chosen, {}, &Launch::count)->count;
    if (most >= ActiveSteps(reader)) return std::vector<Chosen>{chosen};
    return NotFound("no kernel has a launch for each of {} steps: the most is {}; set active_steps",
                    ActiveSteps(reader), most);
  }
  return HaveSteps(chosen) ? CallsBySteps(chosen, reader) : CallsByCounts(chosen, grouping, reader);
}

absl::Status AddTimes(const std::vector<Launch>& launches, Grouping grouping,
                      const v1::Reader& reader, Inspection& inspection) {
  ASSIGN_OR_RETURN(const Chosen chosen, Choose(launches, reader, inspection.kernels));
  std::set<std::string> names;
  for (const Launch* launch : chosen) {
    if (names.insert(launch->name).second) inspection.timed_kernels.push_back(launch->name);
    if (!launch->device_id.empty()) inspection.device_ids.insert(launch->device_id);
  }
  ASSIGN_OR_RETURN(const std::vector<Chosen> calls, CallsOf(chosen, grouping, reader));
  const double steps_in_call = grouping == Grouping::kTotals ? ActiveSteps(reader) : 1;
  if (grouping != Grouping::kByLaunch && !HaveSteps(chosen) && !reader.has_active_steps()) {
    inspection.assumed_steps = kDefaultActiveSteps;
  }
  MetricMeans means;
  for (size_t index = 0; index < calls.size(); ++index) {
    double total_us = 0;
    for (const Launch* launch : calls[index]) {
      total_us += launch->duration_us;
      if (index >= reader.skip_calls()) means.Add(launch->metrics, launch->duration_us);
    }
    inspection.samples_us.push_back(total_us / steps_in_call);
  }
  inspection.metrics = means.Means();
  return absl::OkStatus();
}

}  // namespace

Inspection InspectLaunches(const std::vector<Launch>& launches, Grouping grouping,
                           const v1::Reader& reader) {
  Inspection inspection{.kernels = KernelsOf(launches, grouping)};
  const absl::Status timed = AddTimes(launches, grouping, reader, inspection);
  if (!timed.ok()) inspection.duration_us = timed;
  return inspection;
}

// A running mean, so that equal values give exactly that value.
void MetricMeans::Add(const std::string& name, double value, double weight) {
  if (weight <= 0) return;
  Sum& sum = sums_[name];
  sum.weights += weight;
  sum.mean += (value - sum.mean) * (weight / sum.weights);
}

void MetricMeans::Add(const Metrics& metrics, double weight) {
  for (const auto& [name, value] : metrics) Add(name, value, weight);
}

Metrics MetricMeans::Means() const {
  Metrics means;
  for (const auto& [name, sum] : sums_) means[name] = sum.mean;
  return means;
}

std::string MetricName(const std::string& column) {
  std::string name = absl::StrReplaceAll(absl::AsciiStrToLower(ValidUtf8(column)),
                                         {{"(gb/s)", "(GB/s)"}, {"(kb)", "(KB)"}});
  // The paths between buffers, such as GM_to_L1_datas(KB).
  const size_t to = name.find("_to_");
  if (to == std::string::npos || name.find('_') != to) return name;
  for (size_t i = 0; i < std::min(name.find('_', to + 4), name.size()); ++i) {
    if (i < to || i >= to + 4) name[i] = absl::ascii_toupper(name[i]);
  }
  return name;
}

void AddSpread(const std::string& side, const std::vector<double>& core_times_us,
               Metrics& metrics) {
  if (core_times_us.empty()) return;
  const auto [least, most] = std::ranges::minmax(core_times_us);
  metrics[side + "_cores"] = static_cast<double>(core_times_us.size());
  metrics[side + "_time_min(us)"] = least;
  metrics[side + "_time_max(us)"] = most;
  metrics[side + "_time_spread"] = most > 0 ? (most - least) / most : 0;
}

}  // namespace tuner
