#pragma once

#include <random>

namespace tuner {

// The one source of chance in search/, always seeded by the caller.
using Random = std::mt19937_64;

}  // namespace tuner
