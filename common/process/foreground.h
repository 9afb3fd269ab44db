// Running a user's own program, with our terminal and our files. Nothing is captured or timed.
#pragma once

#include "common/process/process.h"

namespace tuner {

// `variables` are added to all of ours. Signals that ask us to end go to the program. Gives its
// exit status as a shell does.
absl::StatusOr<int> RunInForeground(const std::vector<std::string>& arguments,
                                    const Environment& variables);
// The program takes this process over. Returns only if it cannot start.
absl::Status BecomeProgram(const std::vector<std::string>& arguments, const Environment& variables);

}  // namespace tuner
