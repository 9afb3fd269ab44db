// The widest float vector of the target: AVX-512, AVX, or else NEON and SSE.
#pragma once

namespace cpu_matmul {

#if defined(__AVX512F__)
inline constexpr int kVectorBytes = 64;
#elif defined(__AVX__)
inline constexpr int kVectorBytes = 32;
#else
inline constexpr int kVectorBytes = 16;
#endif

inline constexpr int kLanes = kVectorBytes / sizeof(float);

using Vector [[gnu::vector_size(kVectorBytes)]] = float;

// Neither needs an aligned address.
inline Vector Load(const float* from) {
  Vector value;
  __builtin_memcpy(&value, from, sizeof(value));
  return value;
}
inline void Store(Vector value, float* to) { __builtin_memcpy(to, &value, sizeof(value)); }

// sum += a * b. Left to itself, GCC picks x86 forms that overwrite a factor or reload it from
// memory, and then shuffles and spills the sums of a tile that would just fit the registers.
inline void MultiplyAdd(float a, Vector b, Vector& sum) {
#if defined(__FMA__) && defined(__x86_64__)
  const Vector a_in_every_lane = a - Vector{};
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a_in_every_lane), "v"(b));
#else
  sum += a * b;
#endif
}

}  // namespace cpu_matmul
