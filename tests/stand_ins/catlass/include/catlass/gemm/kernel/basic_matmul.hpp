#pragma once

#include "catlass/catlass.hpp"

namespace Catlass::Gemm::Kernel {

template <class Mmad, class Epilogue, class Swizzle>
struct BasicMatmul : StandIn<Mmad, false> {};

}  // namespace Catlass::Gemm::Kernel
