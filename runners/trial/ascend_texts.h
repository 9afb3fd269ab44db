// What the texts of Ascend's tools mean. Those tools exit with 0 on failure, or alike for any.
#pragma once

#include "runners/profiles/profiler_files.h"
#include "tuner/v1/trial.pb.h"

namespace tuner {

struct KnownText {
  const char* pattern;
  v1::Outcome outcome;
  // Whether a wrong result is only its consequence, so that it comes before the fail pattern.
  bool explains_wrong_result;
};

// For a check or a measurement; the first that matches counts. A hang's log also speaks of an
// exception, so timeouts come first.
inline constexpr KnownText kAscendTexts[] = {
    {R"((?i:aclError|code( is)?|ret|result|failed)\W{0,4}5070(14|34|46)\b|\[(aicore|vector core) timeout\])",
     v1::OUTCOME_RUN_TIMEOUT, true},
    {kSimulatorTimeoutText, v1::OUTCOME_RUN_TIMEOUT, true},
    {R"((?i:aclError|code( is)?|ret|result|failed)\W{0,4}5070(15|35)\b|\[vector core exception\]|)"
     R"(there is an aicore error exception|MTE instruction is out of range|ub address out of bounds|)"
     R"(coreDim=\d+ can't be greater than)",
     v1::OUTCOME_RUN_FAILED, true},
    {R"(ub overflow, requires \d+ bits)", v1::OUTCOME_BUILD_FAILED, true},
    // "exited with status N, The process is manually stopped" is no failure: --kill=on prints it.
    {R"(Child process (exited with return value -?[1-9]|killed by signal|)"
     R"(exited with status (-?[1-9]\d*\.?\s*$|\d+, return value)))",
     v1::OUTCOME_RUN_FAILED, false},
    {"Running task failed", v1::OUTCOME_RUN_FAILED, false},
    {R"(No profiling data (dumped|matched)|Profiling results are empty|Profiling data parse failed|)"
     R"(Profiling kernels result is: \d+ success, [1-9]\d* failed)",
     v1::OUTCOME_PROFILER_FAILED, false}};

// In the output of any step that failed.
inline constexpr const char* kMissingCannPattern =
    R"(ASCEND_HOME_PATH.{0,30} not set|\b(msprof|bisheng|ccec): (command )?not found|)"
    R"(lib(ascendcl|ascend_hal|hccl)\.so: cannot open shared object)";
inline constexpr const char* kMissingCannAdvice =
    "CANN is not set up: source its set_env.sh (usually /usr/local/Ascend/cann/set_env.sh, or "
    "/usr/local/Ascend/ascend-toolkit/set_env.sh) "
    "before starting, or in the study's `setup`";

}  // namespace tuner
