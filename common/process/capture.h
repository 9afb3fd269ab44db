// Asking a trusted tool of the host, such as git, a question. Study commands never run this way.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "common/status/status.h"

namespace tuner {

// Runs `arguments`, found on the PATH, with no shell, and gives its stdout. kNotFound if there is
// no such program, kDeadlineExceeded, or kUnknown with its stderr if it exits with other than 0.
absl::StatusOr<std::string> CaptureOutput(const std::vector<std::string>& arguments,
                                          std::chrono::seconds timeout);

}  // namespace tuner
