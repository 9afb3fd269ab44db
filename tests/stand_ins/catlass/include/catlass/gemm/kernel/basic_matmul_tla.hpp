#pragma once

#include "catlass/catlass.hpp"

namespace Catlass::Gemm::Kernel {

template <class Mmad, class Epilogue, class Swizzle>
struct BasicMatmulTla : StandIn<Mmad, false> {
  struct Arguments {
    GemmCoord shape;
    uint8_t* a;
    layout::RowMajor a_layout;
    uint8_t* b;
    layout::RowMajor b_layout;
    uint8_t* c;
    layout::RowMajor c_layout;
  };
};

}  // namespace Catlass::Gemm::Kernel
