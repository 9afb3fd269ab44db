// Users' Python is read by Python itself, in python/tuner/scan.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>
#include "common/status/status.h"

namespace tuner {

// Runs that program with these arguments, and gives its reply.
absl::StatusOr<nlohmann::json> ScanPython(std::vector<std::string> arguments);

}  // namespace tuner
