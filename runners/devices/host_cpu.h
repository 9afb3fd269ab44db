#pragma once

#include "tuner/v1/runner.pb.h"

namespace tuner {

// The host's CPU as one device with id "0". Its description has kind, arch, cores, l1d_bytes,
// l2_bytes, l3_bytes, vector_bytes and vector_registers.
v1::Device DescribeHostCpu();

// Those that this process may run on.
int64_t UsableCores();

}  // namespace tuner
