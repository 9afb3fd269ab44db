#include "tuner/report/charts.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/text/format.h"
#include "tuner/report/html.h"

namespace tuner {
namespace {

constexpr double kWidth = 520;
constexpr size_t kMostEffects = 16;
// Of the average character, in the charts' font.
constexpr double kCharacterWidth = 6.5;

// As the terminal has it, less the zeros at its end: "80 ms", "79.72 ms".
std::string Rounded(double time_us) {
  std::string text = FormatTime(time_us);
  RE2::Replace(&text, R"((?:\.0+|(\.\d*?)0+) )", R"(\1 )");
  return text;
}

// Maps times to heights, with a margin at both ends.
class TimeScale {
 public:
  TimeScale(const std::vector<double>& times_us, double top, double bottom)
      : top_(top), bottom_(bottom) {
    const auto [least, most] = std::ranges::minmax(times_us);
    const double margin = std::max(0.06 * (std::log(most) - std::log(least)), 0.02);
    low_ = std::log(least) - margin;
    high_ = std::log(most) + margin;
  }

  double operator()(double time_us) const {
    return bottom_ + (top_ - bottom_) * (std::log(time_us) - low_) / (high_ - low_);
  }

  // About `count` round times, evenly apart.
  std::set<double> Ticks(int count) const {
    std::set<double> ticks;
    const double gap = (high_ - low_) / count;
    for (int i = 0; i < count; ++i) {
      const double time_us = std::exp(low_ + (i + 0.5) * gap);
      const double unit = std::pow(10, std::floor(std::log10(time_us * std::min(gap, 1.0))));
      ticks.insert(std::round(time_us / unit) * unit);
    }
    return ticks;
  }

 private:
  double top_;
  double bottom_;
  double low_ = 0;
  double high_ = 0;
};

class Svg {
 public:
  Svg(double width, double height)
      : text_(fmt::format(R"(<svg viewBox="0 0 {} {}" role="img">)", width, height)) {}

  void Text(double x, double y, const Prose& text, const char* anchor, const char* style = "faint",
            double degrees = 0) {
    text_ += fmt::format(
        R"svg(<text transform="translate({:.1f} {:.1f}) rotate({})" dy="4" text-anchor="{}" )svg"
        R"(class="{}">{}</text>)",
        x, y, degrees, anchor, style, EscapeHtml(text.Text()));
  }

  // `paint` is an attribute.
  void Box(double x, double y, double width, double height, const std::string& paint) {
    text_ += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" {}/>)", x, y,
                         width, height, paint);
  }

  void Path(const char* style, const std::string& moves) {
    if (!moves.empty()) text_ += fmt::format(R"(<path class="{}" d="{}"/>)", style, moves);
  }

  void Across(const char* style, double left, double right, double y) {
    Path(style, fmt::format("M{:.1f} {:.1f}H{:.1f}", left, y, right));
  }

  void TimeAxis(const TimeScale& scale, int ticks, double left, double right) {
    for (const double time_us : scale.Ticks(ticks)) {
      Across("grid", left, right, scale(time_us));
      Text(left - 5, scale(time_us), Rounded(time_us), "end");
    }
  }

  // Under columns that start at `left`, slanted where they would not fit side by side.
  void LevelAxis(const Importance::Effect& effect, double left, double column, double y) {
    const bool fit = std::ranges::all_of(effect.levels, [&](const Importance::Level& level) {
      return level.Label().size() * kCharacterWidth < column;
    });
    for (size_t i = 0; i < effect.levels.size(); ++i) {
      const std::string label = effect.levels[i].Label();
      Text(left + (i + 0.5) * column, y, fit ? label : Clipped(label, 9), fit ? "middle" : "end",
           "faint", fit ? 0 : -35);
    }
  }

  std::string Finish() const { return text_ + "</svg>"; }

 private:
  std::string text_;
};

std::string Dot(double x, double y) { return fmt::format("M{:.0f} {:.0f}h0", x, y); }

std::string Joined(const std::set<std::string>& moves) {
  std::string joined;
  for (const std::string& move : moves) joined += move;
  return joined;
}

}  // namespace

std::string BarChart(const std::vector<ChartBar>& bars, double full) {
  constexpr double kRow = 22;
  constexpr double kLeft = 160;
  constexpr double kLongest = 260;
  constexpr const char* kColours[] = {"main", "other", "alarm"};
  for (const ChartBar& bar : bars) full = std::max(full, bar.value);
  Svg svg(kWidth, kRow * bars.size() + 10);
  double y = 5 + kRow / 2;
  for (const ChartBar& bar : bars) {
    const double length = bar.value > 0 ? std::max(1.0, kLongest * bar.value / full) : 1;
    svg.Text(kLeft - 8, y, Clipped(bar.label.Text(), 24), "end", "");
    svg.Box(kLeft, y - 8, length, 16,
            fmt::format(R"(class="{}")", kColours[static_cast<int>(bar.colour)]));
    svg.Text(kLeft + length + 6, y, bar.text, "start");
    y += kRow;
  }
  return svg.Finish();
}

std::string ProgressChart(const std::vector<TrialDot>& dots,
                          const std::vector<std::pair<Prose, double>>& levels, const Phrases& say) {
  constexpr double kLeft = 56;
  constexpr double kRight = kWidth - 10;
  constexpr double kBottom = 206;
  std::vector<double> times_us;
  for (const TrialDot& dot : dots) {
    if (dot.time_us) times_us.push_back(*dot.time_us);
  }
  for (const auto& [name, time_us] : levels) times_us.push_back(time_us);
  const TimeScale y(times_us, 30, kBottom);
  const auto x = [&](size_t i) { return kLeft + (kRight - kLeft) * (i + 0.5) / dots.size(); };

  Svg svg(kWidth, 240);
  svg.TimeAxis(y, 5, kLeft, kRight);
  svg.Across("grid", kLeft, kRight, kBottom);
  size_t step = 1;
  for (int i = 0; dots.size() > 8 * step; ++i) step = i % 3 == 1 ? step * 5 / 2 : step * 2;
  for (size_t count = step; count <= dots.size(); count += step) {
    svg.Text(x(count - 1), kBottom + 10, std::to_string(count), "middle");
  }
  svg.Text((kLeft + kRight) / 2, kBottom + 25, say("axis_trials"), "middle");
  // Marks that fall on one spot are drawn once, which bounds the size.
  std::set<std::string> timed;
  std::set<std::string> failed;
  std::string line;
  for (size_t i = 0; i < dots.size(); ++i) {
    const auto& [time_us, best_us] = dots[i];
    if (time_us) timed.insert(Dot(x(i), y(*time_us)));
    if (!time_us) failed.insert(fmt::format("M{:.0f} 22v6", x(i)));
    if (!best_us || (i > 0 && best_us == dots[i - 1].best_so_far_us)) continue;
    line += fmt::format(fmt::runtime(line.empty() ? "M{:.1f} {:.1f}" : "H{:.1f}V{:.1f}"), x(i),
                        y(*best_us));
  }
  svg.Path("dots", Joined(timed));
  svg.Path("ticks", Joined(failed));
  if (!line.empty()) svg.Path("line", line + fmt::format("H{}", kRight));
  for (size_t i = 0; i < levels.size(); ++i) {
    svg.Across("level", kLeft, kRight, y(levels[i].second));
    svg.Text(kRight - 70.0 * i, y(levels[i].second) - 8, levels[i].first, "end");
  }
  svg.Text(kLeft, 10, "— " + say("legend_best"), "start", "main");
  svg.Text(kLeft + 130, 10, "● " + say("legend_timed"), "start", "other");
  if (!failed.empty()) svg.Text(kLeft + 260, 10, "| " + say("legend_failed"), "start", "alarm");
  return svg.Finish();
}

std::vector<Document::Chart> EffectCharts(const Importance& importance) {
  constexpr double kLeft = 56;
  constexpr double kRight = 255;
  constexpr double kBottom = 110;
  std::vector<double> times_us;
  for (const Importance::Effect& effect : importance.effects) {
    for (const Importance::Level& level : effect.levels) {
      times_us.insert(times_us.end(), {level.estimate_us, level.fastest_us});
    }
  }
  const TimeScale y(times_us, 6, kBottom);
  std::vector<Document::Chart> charts;
  for (const Importance::Effect& effect : importance.effects) {
    if (charts.size() == kMostEffects) break;
    Svg svg(260, 156);
    svg.TimeAxis(y, 3, kLeft, kRight);
    const double column = (kRight - kLeft) / effect.levels.size();
    svg.LevelAxis(effect, kLeft, column, kBottom + 8);
    std::string line;
    std::string dots;
    for (size_t i = 0; i < effect.levels.size(); ++i) {
      const double x = kLeft + (i + 0.5) * column;
      line +=
          fmt::format("{}{:.1f} {:.1f}", i == 0 ? 'M' : 'L', x, y(effect.levels[i].estimate_us));
      dots += Dot(x, y(effect.levels[i].fastest_us));
    }
    svg.Path("line", line);
    svg.Path("dots", dots);
    charts.push_back({effect.parameter, svg.Finish()});
  }
  return charts;
}

std::string HeatMap(const Importance& importance) {
  constexpr double kLeft = 90;
  constexpr double kTop = 6;
  constexpr double kRow = 26;
  const Importance::Effect& down = importance.effects[0];
  const Importance::Effect& across = importance.effects[1];
  const double column = (kWidth - kLeft - 4) / across.levels.size();
  const double bottom = kTop + kRow * down.levels.size();
  std::vector<double> times_us;
  for (const auto& row : importance.fastest_us) {
    for (const std::optional<double>& time_us : row) {
      if (time_us) times_us.push_back(*time_us);
    }
  }
  const TimeScale lightness(times_us, 97, 28);

  Svg svg(kWidth, bottom + 62);
  for (size_t r = 0; r < down.levels.size(); ++r) {
    const double y = kTop + r * kRow;
    svg.Text(kLeft - 6, y + kRow / 2, Clipped(down.levels[r].Label(), 10), "end");
    for (size_t c = 0; c < across.levels.size(); ++c) {
      const std::optional<double>& time_us = importance.fastest_us[r][c];
      const double x = kLeft + c * column;
      svg.Box(x, y, column - 2, kRow - 2,
              time_us ? fmt::format(R"svg(fill="hsl(208 70% {:.0f}%)")svg", lightness(*time_us))
                      : R"(class="empty")");
      const std::string text = time_us ? Rounded(*time_us) : kMissing;
      if (text.size() * kCharacterWidth >= column) continue;
      svg.Text(x + column / 2 - 1, y + kRow / 2 - 1, text, "middle",
               time_us && lightness(*time_us) < 55 ? "light" : "");
    }
  }
  svg.LevelAxis(across, kLeft, column, bottom + 8);
  svg.Text((kLeft + kWidth) / 2, bottom + 50, across.parameter, "middle", "");
  svg.Text(8, (kTop + bottom + 40) / 2, down.parameter, "middle", "", -90);
  return svg.Finish();
}

}  // namespace tuner
