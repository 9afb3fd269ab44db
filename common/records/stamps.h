// What a writer puts on its records: an id, the time and its version.
#pragma once

#include <cstdint>
#include <string>

namespace tuner {

// 20 random hex digits.
std::string NewId();

// Microseconds since 1970. Each call in a process gives more than the last, so records keep their
// order. Thread-safe.
int64_t NowUnixUs();

std::string Version();

}  // namespace tuner
