#include "tuner/advice/longest_task.h"

#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/text/format.h"

namespace tuner {
namespace {

constexpr size_t kPlacesNamed = 3;

// PyPTO names a task "<sequence>-<function>-<operation>-<root>-<subgraph>(<label>)".
struct TaskName {
  explicit TaskName(const Inspection::Task& task) : on_cube(task.core.starts_with("AIC")) {
    RE2::FullMatch(task.name, R"(\d+-\d+-\d+-(-?\d+--?\d+)\((.*)\))", &subgraph, &label);
  }

  // A rewrite renumbers the subgraphs, so a label is the better sign.
  bool IsSameWork(const TaskName& other) const {
    if (on_cube != other.on_cube) return false;
    return label.empty() || other.label.empty() ? !subgraph.empty() && subgraph == other.subgraph
                                                : label == other.label;
  }

  bool on_cube;
  std::string subgraph;
  std::string label;
};

}  // namespace

std::vector<SourcePlace> PlacesOfTask(const KernelSource& kernels, const Inspection::Task& task) {
  const TaskName name(task);
  std::vector<SourcePlace> places = FindInKernels(kernels, R"(\bset_semantic_label\()");
  std::erase_if(places, [&](const SourcePlace& place) {
    std::string label;
    RE2::PartialMatch(place.code, R"(set_semantic_label\(\s*["']([^"']+))", &label);
    // PyPTO may put the subgraph's letters before it.
    return label.empty() || (name.label != label && !name.label.ends_with(" " + label));
  });
  if (!places.empty()) return places;
  return FindInKernels(kernels,
                       name.on_cube ? R"(\bpypto\.matmul\()" : R"(\bset_vec_tile_shapes\()");
}

std::string DescribeLongestTask(const Rulebook& rules, const KernelSource& kernels,
                                const Inspection::Task& task, const std::string& earlier_name,
                                const std::vector<Inspection::Task>& earlier) {
  const std::vector<SourcePlace> places = PlacesOfTask(kernels, task);
  std::vector<std::string> named;
  for (const SourcePlace& place : places) {
    if (places.size() <= kPlacesNamed)
      named.push_back(fmt::format("{}:{}", place.file, place.line));
  }
  const std::string described =
      rules.Word("task", {{"name", task.name}, {"core", task.core}, {"time_us", task.duration_us}});
  std::vector<std::string> sentences = {rules.Word(
      "longest_task", {{"task", described}, {"place", absl::StrJoin(named, rules.Word("or"))}})};
  if (!earlier.empty()) {
    const auto same = std::ranges::find_if(earlier, [&](const Inspection::Task& other) {
      return TaskName(task).IsSameWork(TaskName(other));
    });
    const double before_us = (same == earlier.end() ? earlier.front() : *same).duration_us;
    sentences.push_back(
        rules.Word("task_before", {{"earlier", earlier_name},
                                   {"is_same", same != earlier.end()},
                                   {"time", FormatTime(before_us)},
                                   {"change", FormatChange(task.duration_us, before_us)}}));
  }
  if (places.size() > 1) sentences.push_back(rules.Word("label_tasks"));
  return absl::StrJoin(sentences, rules.Word("space"));
}

}  // namespace tuner
