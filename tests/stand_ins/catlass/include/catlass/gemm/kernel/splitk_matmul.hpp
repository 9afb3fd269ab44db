#pragma once

#include "catlass/catlass.hpp"

namespace Catlass::Gemm::Kernel {

template <class Arch, class Part, class Sum, uint32_t STAGES, uint32_t LENGTH>
struct SplitkReduceAdd {};

template <class Mmad, class Epilogue, class Swizzle, class Sum>
struct SplitkMatmul : StandIn<Mmad, false> {
  struct Arguments {
    GemmCoord shape;
    uint32_t cores;
    size_t part_bytes;
    uint8_t *a, *b, *c;
  };
};

}  // namespace Catlass::Gemm::Kernel
