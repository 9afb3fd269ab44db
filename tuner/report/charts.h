// Charts as inline SVG. resources/report/page.css gives their colours. Times are on logarithmic
// scales, and must be finite and positive.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "search/models/importance.h"
#include "tuner/report/phrases.h"

namespace tuner {

struct ChartBar {
  enum class Colour { kMain, kOther, kAlarm };

  Prose label;
  double value = 0;
  // Written at its end.
  Prose text;
  Colour colour = Colour::kMain;
};

// From the top down. A bar of the value `full`, or the longest if that is more, fills the width.
std::string BarChart(const std::vector<ChartBar>& bars, double full = 0);

struct TrialDot {
  // None if it failed.
  std::optional<double> time_us;
  std::optional<double> best_so_far_us;
};

// Needs a dot with a time. `levels` are drawn across, each with its name.
std::string ProgressChart(const std::vector<TrialDot>& dots,
                          const std::vector<std::pair<Prose, double>>& levels, const Phrases& say);

// One for each effect, on a common scale.
std::vector<Document::Chart> EffectCharts(const Importance& importance);

// Needs two effects.
std::string HeatMap(const Importance& importance);

}  // namespace tuner
