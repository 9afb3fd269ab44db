// Checks a host step by step, from its driver to the ready studies.
#pragma once

#include "tuner/workflows/context.h"

namespace tuner {

struct HostCheck {
  enum class Result { kOk, kFailed, kSkipped };

  std::string name;
  Result result = Result::kOk;
  // One line: what was found, or what went wrong.
  std::string summary;
  // What to do about a failure.
  std::string advice;
  // All that was printed.
  std::string output;
};
const char* NameOf(HostCheck::Result result);

struct DoctorOptions {
  // "npu" or "gpu".
  std::string device_kind = "npu";
  std::string output = "tuner-doctor.txt";
  // The ready studies to try. Empty is all for that kind of device.
  std::vector<std::string> studies;
  bool no_studies = false;
  RunnerChoice runners;
  std::function<void(const HostCheck&)> on_check = [](const auto&) {};
};
// Writes the file after each check, so that one which hangs loses nothing.
absl::StatusOr<std::vector<HostCheck>> CheckHost(const Context& context,
                                                 const DoctorOptions& options);

}  // namespace tuner
