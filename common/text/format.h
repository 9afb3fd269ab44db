// Times, counts and lists as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tuner {

// Four significant digits in the unit that suits: "48.61 us", "31.40 ms".
std::string FormatTime(double time_us);
// The same, or "-" for no time.
std::string FormatTimeIfAny(double time_us);
// "+4.2%" for 4.2% longer than `before_us`, or "-" if either is no time.
std::string FormatChange(double time_us, double before_us);
// "1 case", "2 searches".
std::string Counted(size_t count, const std::string& noun);
// "45s", "3m05s", "2h10m".
std::string FormatDuration(double seconds);
// "2026-03-01T09:30:00Z".
std::string FormatDate(int64_t unix_us);
// "'a', 'b' and 7 more", or "none". Long items are cut short.
std::string Listed(const std::vector<std::string>& items, size_t most = 10);

}  // namespace tuner
