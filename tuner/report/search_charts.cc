#include "tuner/report/search_charts.h"

#include "common/values/wire.h"

namespace tuner {

std::optional<Document::Chart> ChartOfProgress(const KeyRecord& key,
                                               const std::vector<std::pair<Prose, double>>& levels,
                                               const Phrases& say) {
  std::vector<TrialDot> dots;
  std::optional<double> best_us;
  for (const v1::Trial* trial : key.firsts) {
    const Reading reading = key.ReadingOf(FromWire(trial->configuration()));
    if (reading.time_us) best_us = std::min(best_us.value_or(*reading.time_us), *reading.time_us);
    dots.push_back({reading.time_us, best_us});
  }
  if (!best_us) return std::nullopt;
  return Document::Chart{say("chart_progress"), ProgressChart(dots, levels, say)};
}

Document::Chart ChartOfImportance(const Importance& importance, const Phrases& say) {
  std::vector<ChartBar> bars;
  bars.reserve(importance.effects.size());
  for (const Importance::Effect& effect : importance.effects)
    bars.push_back({effect.parameter, effect.share, fmt::format("{:.1f}%", 100 * effect.share)});
  return {say(importance.trusted() ? "chart_importance" : "chart_importance_rough"),
          BarChart(bars)};
}

}  // namespace tuner
