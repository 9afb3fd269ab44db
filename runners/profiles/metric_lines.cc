#include "runners/profiles/metric_lines.h"

#include <absl/strings/numbers.h>
#include <re2/re2.h>

#include <cmath>
#include <cstring>

#include "common/files/files.h"
#include "common/text/text.h"

namespace tuner {

void ForEachLineWith(std::string_view mark, std::string_view text,
                     const std::function<void(std::string_view)>& visit) {
  while (const void* found = memmem(text.data(), text.size(), mark.data(), mark.size())) {
    const size_t at = static_cast<const char*>(found) - text.data();
    const size_t start = text.rfind('\n', at) + 1;  // No newline gives npos + 1, which is 0.
    const size_t end = std::min(text.find('\n', at), text.size());
    visit(text.substr(start, end - start));
    text.remove_prefix(end);
  }
}

void MetricLines::Read(const Lines& lines) {
  if (!lines.whole()) return;
  ForEachLineWith("metric.", lines.text, [this](std::string_view line) {
    static const RE2 form(R"(\s*metric\.([!-<>-~]{1,128})=(.*))");
    std::string name;
    std::string number;
    double value = 0;
    if (!RE2::FullMatch(WithoutBom(line), form, &name, &number) ||
        !absl::SimpleAtod(number, &value))
      return;
    if (metrics_.size() >= kMaxMetrics && !metrics_.contains(name) && !limits_.contains(name))
      return;
    double& kept = metrics_.emplace(name, value).first->second;
    if (std::isnan(value) || value > kept) kept = value;
  });
}

std::optional<std::string> MetricLines::BrokenLimit() const {
  for (const auto& [name, value] : metrics_) {
    if (!limits_.contains(name)) continue;
    if (!std::isfinite(value)) return fmt::format("the metric {} is {}", name, value);
    if (value > limits_.at(name)) {
      return fmt::format("the metric {} is {:g}, above its limit of {:g}", name, value,
                         limits_.at(name));
    }
  }
  return std::nullopt;
}

std::optional<std::string> MetricLines::Unreported() const {
  for (const auto& [name, limit] : limits_) {
    if (!metrics_.contains(name)) {
      return fmt::format("{0} has a limit, and no line metric.{0}=<number> was printed",
                         OneLine(name));
    }
  }
  return std::nullopt;
}

void MetricLines::AddTo(v1::JobResult& result) const {
  for (const auto& [name, value] : metrics_) {
    if (std::isfinite(value)) (*result.mutable_metrics())[name] = value;
  }
}

}  // namespace tuner
