// What a study's tuning-only edits call. Your own build never includes this file.
#pragma once

#include <acl/acl.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace tuner_hooks {

// Whether this run only makes the host's reference, and must stay away from the device.
inline bool Preparing() { return std::getenv("TUNER_PREPARING") != nullptr; }

inline int32_t DeviceOr(int32_t asked) {
  const char* held = std::getenv("TUNER_DEVICE");
  return held == nullptr ? asked : static_cast<int32_t>(std::strtol(held, nullptr, 10));
}

// Bytes of 0xFF are NaN in every floating-point type. They are copied, so that no kernel runs.
inline aclError MallocPoisoned(void** memory, size_t bytes, aclrtMemMallocPolicy policy) {
  if (Preparing()) return ACL_SUCCESS;
  const aclError error = aclrtMalloc(memory, bytes, policy);
  if (error != ACL_SUCCESS) return error;
  const std::vector<uint8_t> poison(bytes, 0xFF);
  return aclrtMemcpy(*memory, bytes, poison.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE);
}

// Stands around the result in a comparison, which is also where preparing ends.
template <class Element>
const std::vector<Element>& RejectNan(const std::vector<Element>& result) {
  if (Preparing()) std::exit(0);
  size_t count = 0;
  for (const Element& element : result) count += __builtin_isnan(static_cast<float>(element)) != 0;
  if (count > 0) std::fprintf(stderr, "Compare failed. NaN or never written: %zu\n", count);
  return result;  // NOLINT(bugprone-return-const-ref-from-parameter): used within the expression.
}

template <class Other>
void Mix(uint64_t& /*hash*/, const Other& /*shape_or_layout*/) {}

// FNV-1a.
template <class Element>
void Mix(uint64_t& hash, const std::vector<Element>& data) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(data.data());
  for (size_t i = 0; i < data.size() * sizeof(Element); ++i) {
    hash = (hash ^ bytes[i]) * 0x100000001b3;
  }
}

// Fills `result` from $TUNER_CACHE, or else by `compute`. The file starts with a hash of the data
// among `inputs`, so a program whose inputs differ from run to run never meets a stale reference.
template <class Element, class Compute, class... Inputs>
void Cached(const char* name, std::vector<Element>& result, const Compute& compute,
            const Inputs&... inputs) {
  const char* folder = std::getenv("TUNER_CACHE");
  if (folder == nullptr) return compute();
  uint64_t hash = 0xcbf29ce484222325;
  (Mix(hash, inputs), ...);
  const std::string path = std::string(folder) + "/" + name;
  if (std::FILE* file = std::fopen(path.c_str(), "rb")) {
    uint64_t stored_hash = 0;
    std::vector<Element> stored(result.size());
    const bool fits =
        std::fread(&stored_hash, sizeof stored_hash, 1, file) == 1 && stored_hash == hash &&
        std::fread(stored.data(), sizeof(Element), stored.size(), file) == stored.size();
    std::fclose(file);
    if (fits) return result.swap(stored);
  }
  std::printf("Computing %s on the host%s\n", name, Preparing() ? "" : ", with the device held");
  compute();
  // Trials on other devices may be reading it.
  const std::string partial = path + "." + std::to_string(getpid());
  if (std::FILE* file = std::fopen(partial.c_str(), "wb")) {
    std::fwrite(&hash, sizeof hash, 1, file);
    std::fwrite(result.data(), sizeof(Element), result.size(), file);
    if (std::fclose(file) == 0) std::rename(partial.c_str(), path.c_str());
  }
}

}  // namespace tuner_hooks

#define TUNER_CACHED(result, compute, ...) \
  tuner_hooks::Cached(#result, result, [&] { compute(__VA_ARGS__); }, __VA_ARGS__)

#define TUNER_UNLESS_PREPARING    \
  if (tuner_hooks::Preparing()) { \
  } else

// From here on ACL's calls reach the device that the trial holds, and none while preparing.
#define TUNER_ACL(call) (tuner_hooks::Preparing() ? ACL_SUCCESS : (call))
#define aclrtSetDevice(id) TUNER_ACL(aclrtSetDevice(tuner_hooks::DeviceOr(id)))
#define aclrtResetDevice(id) TUNER_ACL(aclrtResetDevice(tuner_hooks::DeviceOr(id)))
#define aclrtCreateContext(out, id) TUNER_ACL(aclrtCreateContext(out, tuner_hooks::DeviceOr(id)))
#define aclInit(...) TUNER_ACL(aclInit(__VA_ARGS__))
#define aclFinalize() TUNER_ACL(aclFinalize())
#define aclrtDestroyContext(...) TUNER_ACL(aclrtDestroyContext(__VA_ARGS__))
#define aclrtCreateStream(...) TUNER_ACL(aclrtCreateStream(__VA_ARGS__))
#define aclrtDestroyStream(...) TUNER_ACL(aclrtDestroyStream(__VA_ARGS__))
#define aclrtSynchronizeStream(...) TUNER_ACL(aclrtSynchronizeStream(__VA_ARGS__))
#define aclrtSynchronizeDevice() TUNER_ACL(aclrtSynchronizeDevice())
#define aclrtMalloc(...) TUNER_ACL(aclrtMalloc(__VA_ARGS__))
#define aclrtFree(...) TUNER_ACL(aclrtFree(__VA_ARGS__))
#define aclrtMemcpy(...) TUNER_ACL(aclrtMemcpy(__VA_ARGS__))
#define aclrtMemset(...) TUNER_ACL(aclrtMemset(__VA_ARGS__))
#define aclrtGetHardwareSyncAddr(...) TUNER_ACL(aclrtGetHardwareSyncAddr(__VA_ARGS__))
