#pragma once

#include "catlass/catlass.hpp"

namespace Catlass::Gemm::Kernel {

template <class Mmad, class Epilogue, class Swizzle>
struct BasicMatmulPreload : StandIn<Mmad, true> {};

}  // namespace Catlass::Gemm::Kernel
