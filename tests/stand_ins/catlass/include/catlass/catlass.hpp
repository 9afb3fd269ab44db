// Stands in for Catlass's matmul templates, with its static_asserts; the other headers here, but
// for the kernels', are links to this one. A kernel multiplies on the host and makes up its time.
//
//   STAND_IN_FAULT   "<L1 tile's M> <code>": such a kernel ends with this ACL error, or with code 0
//                    leaves half of its output unwritten
#pragma once

#include <acl/acl.h>

#include <type_traits>

using half = _Float16;

namespace Catlass {

namespace Arch {
struct AtlasA2 {
  static constexpr uint32_t L1_SIZE = 512 << 10, L0A_SIZE = 64 << 10, L0B_SIZE = 64 << 10;
  static constexpr uint32_t L0C_SIZE = 128 << 10, UB_SIZE = 192 << 10, CORES = 20;
};
struct Ascend950 : AtlasA2 {};
}  // namespace Arch

namespace layout {
struct RowMajor {
  RowMajor(uint32_t, uint32_t) {}
};
}  // namespace layout

struct GemmCoord {
  uint32_t m() const { return sides[0]; }
  uint32_t n() const { return sides[1]; }
  uint32_t k() const { return sides[2]; }
  uint32_t sides[3];
};

template <uint32_t M_, uint32_t N_, uint32_t K_>
struct GemmShape {
  static constexpr uint32_t M = M_, N = N_, K = K_;
};

namespace Gemm {

template <class Element_, class Layout>
struct GemmType {
  using Element = Element_;
};

template <bool UNIT_FLAG = false>
struct MmadAtlasA2Pingpong {
  static constexpr bool PRELOADS = false;
};
template <bool UNIT_FLAG = false, bool SHUFFLE_K = false>
struct MmadAtlasA2Preload {
  static constexpr bool PRELOADS = true;
};
template <class Arch, bool UNIT_FLAG = false, bool HF32 = false>
struct MmadPingpong : MmadAtlasA2Pingpong<UNIT_FLAG> {};

namespace Tile {
template <class...>
struct PackedTileCopyTla {};
}  // namespace Tile

namespace Block {

template <uint32_t OFFSET = 1, uint32_t DIRECTION = 0>
struct GemmIdentityBlockSwizzle {};
template <uint32_t OFFSET = 1, uint32_t DIRECTION = 0>
struct SplitkGemmIdentityBlockSwizzle {};

template <class Policy_, class L1, class L0, class AType, class BType, class CType>
struct BlockMmad {
  using Policy = Policy_;
  using Chip = Arch::AtlasA2;
  static constexpr uint32_t A = sizeof(typename AType::Element),
                            B = sizeof(typename BType::Element);
  static_assert(2 * (L1::M * A + L1::N * B) * L1::K <= Chip::L1_SIZE,
                "L1TileShape exceeding the L1 space!");
  static_assert(2 * L0::M * L0::K * A <= Chip::L0A_SIZE, "L0TileShape exceeding the L0A space!");
  static_assert(2 * L0::K * L0::N * B <= Chip::L0B_SIZE, "L0TileShape exceeding the L0B space!");
  static_assert(L0::M * L0::N * 4 <= Chip::L0C_SIZE, "L0TileShape exceeding the L0C space!");
  static_assert(L1::M == L0::M && L1::N == L0::N,
                "The situation where the basic blocks of L1 and L0 differ");
  static_assert(L0::K <= L1::K, "L0TileShape::K cannot exceed L1TileShape::K");
  static_assert(L1::M * A % 32 == 0, "L1TileShape::M is not aligned.");
  static_assert(L1::N * B % 32 == 0, "L1TileShape::N is not aligned.");
  static_assert(L1::K * A % 32 == 0 && L0::K * A % 32 == 0, "L1TileShape::K is not aligned.");

  // Gives the time in microseconds.
  static double Multiply(GemmCoord shape, const uint8_t* a, const uint8_t* b, uint8_t* c) {
    uint32_t faulty_m = 0;
    aclError code = 0;
    if (const char* text = std::getenv("STAND_IN_FAULT"))
      std::sscanf(text, "%u %d", &faulty_m, &code);
    if (faulty_m == L1::M) stand_in::fault = code;
    const uint32_t rows = faulty_m == L1::M ? shape.m() / 2 : shape.m();
    for (uint32_t at = 0; at < rows * shape.n(); ++at) {
      float sum = 0;
      for (uint32_t i = 0; i < shape.k(); ++i) {
        sum += float(reinterpret_cast<const half*>(a)[at / shape.n() * shape.k() + i]) *
               float(reinterpret_cast<const half*>(b)[i * shape.n() + at % shape.n()]);
      }
      reinterpret_cast<half*>(c)[at] = half(sum);
    }
    const auto parts = [](uint32_t whole, uint32_t part) { return (whole + part - 1) / part; };
    const uint32_t waves = parts(parts(shape.m(), L1::M) * parts(shape.n(), L1::N), Chip::CORES);
    return (Policy::PRELOADS ? 2 : 3) +
           waves * parts(shape.k(), L1::K) * (L1::M + L1::N) * L1::K / 1e4;
  }
};

template <class Policy, class L1, class L0, class A, class B, class C, class Bias, class Copy>
struct BlockMmadTla : BlockMmad<Policy, typename L1::Sides, typename L0::Sides, GemmType<A, void>,
                                GemmType<B, void>, GemmType<C, void>> {};

}  // namespace Block

namespace Kernel {
template <class Mmad_, bool PRELOADS>
struct StandIn {
  using Mmad = Mmad_;
  static_assert(Mmad::Policy::PRELOADS == PRELOADS, "no matching function for the block's call");
  struct Arguments {
    GemmCoord shape;
    uint8_t *a, *b, *c;
  };
};
}  // namespace Kernel

namespace Device {
template <class Kernel>
struct DeviceGemm {
  using Arguments = typename Kernel::Arguments;
  void Initialize(const Arguments& given, uint8_t*) { arguments = &given; }
  void operator()(aclrtStream stream, uint32_t, uint64_t = 0) const {
    if (stand_in::device < 0) std::abort();
    const Arguments& all = *arguments;
    stand_in::Launched("KernelAdapter", Kernel::Mmad::Multiply(all.shape, all.a, all.b, all.c),
                       stream);
  }
  const Arguments* arguments = nullptr;
};
}  // namespace Device

}  // namespace Gemm
}  // namespace Catlass

namespace tla {

template <uint32_t N>
using Int = std::integral_constant<uint32_t, N>;

template <class M, class N, class K>
struct Shape {
  using Sides = Catlass::GemmShape<M::value, N::value, K::value>;
};

template <class Element, class Tag>
Tag MakeLayout(uint32_t rows, uint32_t columns) {
  return {rows, columns};
}

// Names that Catlass takes, so that a program which declares one globally fails here too.
template <class...>
struct Layout;
template <class...>
struct Tensor;
template <class...>
struct Stride;
template <class...>
struct Coord;

}  // namespace tla

namespace AscendC {
void Mmad();
void Copy();
void Sum();
template <class...>
struct Matmul;
}  // namespace AscendC

// Catlass's headers open these to every program that includes them.
using namespace tla;
using namespace AscendC;
