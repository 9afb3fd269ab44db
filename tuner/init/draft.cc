#include "tuner/init/draft.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "common/values/pairs.h"

namespace tuner {
namespace {

// With its indent and quotes, a line of the baseline then takes at most 100 columns.
constexpr size_t kBaselineColumns = 86;
// Up to this length it stays on one line, which is easier to copy into a command.
constexpr size_t kShortBaseline = 240;

template <typename Item>
void AddOnce(std::vector<Item>& items, const Item& item) {
  if (std::ranges::count(items, item) == 0) items.push_back(item);
}

std::vector<Fields> BaselineLines(const Values& baseline) {
  std::vector<std::string> lines(1);
  const size_t columns =
      FormatPairs(baseline).size() <= kShortBaseline ? kShortBaseline : kBaselineColumns;
  for (const auto& [name, value] : baseline) {
    const std::string pair = FormatPairs({{name, value}});
    if (!lines.back().empty()) {
      lines.back() += ' ';
      if (lines.back().size() + pair.size() > columns) lines.emplace_back();
    }
    lines.back() += pair;
  }
  std::vector<Fields> items;
  for (const std::string& line : lines) {
    items.push_back({.texts = {{"pairs", line}, {"first", items.empty() ? "yes" : ""}}});
  }
  return items;
}

}  // namespace

Draft::Draft(const std::string& study_name) { Set("name", study_name); }

void Draft::Found(const std::string& place, const std::string& what) {
  AddOnce(scaffold_.found, fmt::format("{}: {}", place, what));
}

void Draft::Leave(const std::string& place, const std::string& name, const std::string& reason) {
  AddOnce(scaffold_.left, {place, name, reason});
}

void Draft::ToDo(const std::string& what) { AddOnce(scaffold_.to_do, what); }

void Draft::BeginSite(const std::string& title) {
  Append("sites", {.texts = {{"title", title}}, .lists = {{"entries", {}}}});
}

void Draft::AddToSite(const Fields& entry) {
  if (fields_.lists["sites"].empty()) BeginSite("");
  AddOnce(fields_.lists["sites"].back().lists["entries"], entry);
}

void Draft::AddParameter(const std::string& name, std::set<int64_t> values, int64_t now) {
  AddChoice(name, {values.begin(), values.end()}, now);
}

void Draft::AddChoice(const std::string& name, std::vector<Value> values, const Value& now) {
  AddOnce(values, now);
  const bool texts = std::holds_alternative<std::string>(now);
  if (!texts) std::ranges::sort(values);
  Fields entry{.texts = {{"parameter", name},
                         {"type", texts                               ? "strings"
                                  : std::holds_alternative<bool>(now) ? "bools"
                                                                      : "ints"},
                         {"quoted", texts ? "yes" : ""}}};
  std::vector<Fields>& items = entry.lists["values"];
  for (const Value& value : values) {
    items.push_back({.texts = {{"value", ToText(value)}, {"first", items.empty() ? "yes" : ""}}});
  }
  AddToSite(entry);
  SetBaseline(name, now);
}

void Draft::AddUnrollList(const std::string& name, const IntList& factors, int max_length,
                          const IntList& now) {
  AddToSite({.texts = {{"unroll_list", name},
                       {"factors", absl::StrJoin(factors, ", ")},
                       {"max_length", std::to_string(max_length)}}});
  SetBaseline(name, now);
}

void Draft::Derive(const std::string& name, const std::string& expression, const std::string& why) {
  AddToSite({.texts = {{"derived", name}, {"expression", expression}, {"why", why}}});
}

void Draft::Require(const std::string& expression, const std::string& why) {
  AddToSite({.texts = {{"constraint", expression}, {"why", why}}});
}

void Draft::AddEdit(const std::string& path, const std::string& pattern, size_t count,
                    const DraftEdit& edit) {
  AddOnce(fields_.lists["changes"],
          {.texts = {{"file", path},
                     {"pattern", pattern},
                     {"replacement", edit.replacement},
                     {"count", count == 1 ? "" : std::to_string(count)},
                     {"when", edit.when},
                     {"tuning_only", edit.tuning_only},
                     {"python", edit.python ? "yes" : ""},
                     {"line", edit.line == 0 ? "" : std::to_string(edit.line)}}});
}

absl::StatusOr<std::string> Draft::RenderStudy(const std::string& kind) const {
  Fields fields = fields_;
  fields.lists["baseline_lines"] = BaselineLines(baseline_);
  fields.texts["has_edits"] = fields.lists["changes"].empty() ? "" : "yes";
  if (std::vector<Fields>& sites = fields.lists["sites"]; !sites.empty()) {
    for (Fields& site : sites) site.texts["first"] = &site == &sites.front() ? "yes" : "";
  }
  return Render(kind, fields);
}

absl::StatusOr<Scaffold> Draft::Finish(const std::string& kind, const std::string& device_model) {
  scaffold_.device_model = device_model;
  ASSIGN_OR_RETURN(scaffold_.files["config.pb"], RenderStudy(kind));
  return scaffold_;
}

}  // namespace tuner
