// Stands in for the reference functions of Catlass's examples. As there, NaN passes the comparison.
#pragma once

#include <vector>

#include "catlass/catlass.hpp"

namespace Catlass::golden {

template <class Element>
void FillRandomData(std::vector<Element>& data, float low, float high) {
  for (Element& one : data) one = Element(low + (high - low) * float(std::rand()) / RAND_MAX);
}

template <class Element, class Layout>
void ComputeMatmul(const GemmCoord& shape, const std::vector<Element>& a, const Layout&,
                   const std::vector<Element>& b, const Layout&, std::vector<float>& c,
                   const Layout&) {
  stand_in::Log("STAND_IN_DEVICE_LOG", "reference, device %s\n",
                stand_in::device < 0 ? "free" : "open");
  for (size_t at = 0; at < c.size(); ++at) {
    const size_t row = at / shape.n(), column = at % shape.n();
    for (size_t i = 0; i < shape.k(); ++i) {
      c[at] += float(a[row * shape.k() + i]) * float(b[i * shape.n() + column]);
    }
  }
}

template <class Element>
std::vector<uint64_t> CompareData(const std::vector<Element>& result,
                                  const std::vector<float>& expected, uint32_t) {
  std::vector<uint64_t> wrong;
  for (size_t i = 0; i < result.size(); ++i) {
    const float allowed = __builtin_fmaxf(1, __builtin_fabsf(expected[i])) / 256;
    if (__builtin_fabsf(float(result[i]) - expected[i]) > allowed) wrong.push_back(i);
  }
  return wrong;
}

}  // namespace Catlass::golden
