// Stands in for ACL, with the host's memory as the device's.
//
//   STAND_IN_DEVICE_LOG   a file that gets a line when a device is opened
//   STAND_IN_LAUNCHES     a file that gets a line for each launch; see bin/msprof
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

using aclError = int;
using aclrtStream = void*;
using aclrtContext = void*;
constexpr aclError ACL_SUCCESS = 0;
constexpr aclError ACL_ERROR_NONE = 0;
enum aclrtMemMallocPolicy { ACL_MEM_MALLOC_HUGE_FIRST };
enum aclrtMemcpyKind { ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEVICE_TO_HOST };

namespace stand_in {

constexpr aclError kNoContext = 107002;
inline int device = -1;
// What the next wait for the stream reports.
inline aclError fault = ACL_SUCCESS;

template <class... Arguments>
void Log(const char* variable, const char* format, Arguments... arguments) {
  const char* path = std::getenv(variable);
  if (std::FILE* file = path == nullptr ? nullptr : std::fopen(path, "a")) {
    std::fprintf(file, format, arguments...);
    std::fclose(file);
  }
}

// The stream of the stand-in for torch_npu is a function that its profiler listens on.
inline void Launched(const char* kernel, double time_us, aclrtStream stream) {
  if (stream != nullptr) reinterpret_cast<void (*)(const char*, double)>(stream)(kernel, time_us);
  Log("STAND_IN_LAUNCHES", "%s %f %d\n", kernel, time_us, device);
}

inline aclError IfOpen() { return device < 0 ? kNoContext : ACL_SUCCESS; }

}  // namespace stand_in

inline aclError aclInit(const char*) { return ACL_SUCCESS; }
inline aclError aclFinalize() { return ACL_SUCCESS; }

inline aclError aclrtSetDevice(int32_t id) {
  const bool preparing = std::getenv("TUNER_PREPARING") != nullptr;
  stand_in::Log("STAND_IN_DEVICE_LOG", "open %d%s\n", id, preparing ? " while preparing" : "");
  stand_in::device = id;
  return ACL_SUCCESS;
}

inline aclError aclrtResetDevice(int32_t id) {
  return id == stand_in::device ? ACL_SUCCESS : stand_in::kNoContext;
}

inline aclError aclrtCreateStream(aclrtStream* stream) {
  *stream = nullptr;
  return stand_in::IfOpen();
}

inline aclError aclrtDestroyStream(aclrtStream) { return stand_in::IfOpen(); }
inline aclError aclrtSynchronizeStream(aclrtStream) { return stand_in::fault; }

inline aclError aclrtGetHardwareSyncAddr(void** address) {
  *address = &stand_in::device;
  return stand_in::IfOpen();
}

inline aclError aclrtMalloc(void** memory, size_t bytes, aclrtMemMallocPolicy) {
  *memory = std::calloc(bytes, 1);
  return stand_in::IfOpen();
}

inline aclError aclrtFree(void* memory) {
  std::free(memory);
  return stand_in::IfOpen();
}

inline aclError aclrtMemcpy(void* to, size_t, const void* from, size_t bytes, aclrtMemcpyKind) {
  std::memcpy(to, from, bytes);
  return stand_in::IfOpen();
}
