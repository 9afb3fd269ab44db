#include "common/text/format.h"

#include <fmt/chrono.h>
#include <cmath>
#include "common/text/text.h"

namespace tuner {
namespace {

constexpr size_t kListedItemBytes = 160;

}  // namespace

std::string FormatTime(double time_us) {
  const auto [value, unit] = time_us >= 1e6   ? std::pair(time_us / 1e6, "s")
                             : time_us >= 1e3 ? std::pair(time_us / 1e3, "ms")
                                              : std::pair(time_us, "us");
  const int decimals = value >= 100 ? 1 : value >= 10 ? 2 : value >= 1 ? 3 : 4;
  return fmt::format("{:.{}f} {}", value, decimals, unit);
}

std::string FormatTimeIfAny(double time_us) { return time_us > 0 ? FormatTime(time_us) : "-"; }

std::string FormatChange(double time_us, double before_us) {
  return time_us > 0 && before_us > 0 ? fmt::format("{:+.1f}%", 100 * (time_us / before_us - 1))
                                      : "-";
}

std::string Counted(size_t count, const std::string& noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with("ch") ? "es" : "s");
}

std::string FormatDuration(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string FormatDate(int64_t unix_us) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(unix_us / 1'000'000));
}

std::string Listed(const std::vector<std::string>& items, size_t most) {
  std::string text;
  for (size_t i = 0; i < std::min(items.size(), most); ++i) {
    text +=
        fmt::format("{}'{}'", i == 0 ? "" : ", ", Printable(Abridged(items[i], kListedItemBytes)));
  }
  if (items.size() > most) text += fmt::format(" and {} more", items.size() - most);
  return items.empty() ? "none" : text;
}

}  // namespace tuner
