// Stands in for the helpers of Catlass's examples, which report an ACL error and carry on.
#pragma once

#include "catlass/catlass.hpp"

using fp16_t = half;

#define ACL_CHECK(call)             \
  if (const aclError code = (call)) \
  std::fprintf(stderr, "%s:%d aclError:%d\n", __FILE__, __LINE__, code)

namespace platform_ascendc {
struct PlatformAscendCManager {
  static PlatformAscendCManager* GetInstance() {
    static PlatformAscendCManager platform;
    return &platform;
  }
  uint32_t GetCoreNumAic() const { return Catlass::Arch::AtlasA2::CORES; }
};
}  // namespace platform_ascendc

struct GemmOptions {
  int Parse(int argc, const char** argv) {
    if (argc != 4 && argc != 5) return -1;
    for (int i = 0; i < 3; ++i) problemShape.sides[i] = std::atoi(argv[i + 1]);
    if (argc == 5) deviceId = std::atoi(argv[4]);
    return 0;
  }
  Catlass::GemmCoord problemShape{};
  int32_t deviceId = 0;
};

template <class Adapter>
void RunAdapter(Adapter adapter, typename Adapter::Arguments arguments, aclrtStream stream,
                uint32_t cores, uint64_t flags = 0) {
  adapter.Initialize(arguments, nullptr);
  adapter(stream, cores, flags);
  ACL_CHECK(aclrtSynchronizeStream(stream));
}
