// Stands in for Ascend C's vector side. Blocks run one after another, and their time is made up
// from what they copy. As on a device, overrunning the unified buffer or copying a part of a
// 32-byte block compiles, and is error 507035 when the stream is waited for.
#pragma once

#include "acl/acl.h"

#define __global__
#define __aicore__
#define __gm__
#define KERNEL_TASK_TYPE_DEFAULT(type)
using GM_ADDR = uint8_t*;
enum pipe_t { PIPE_V };

namespace stand_in {

constexpr aclError kVectorCoreException = 507035;
constexpr uint32_t kVectorCores = 40;
constexpr size_t kUbBytes = 196608;
inline uint32_t block, blocks, buffers;
inline double busy_us;

inline void Copy(void* to, const void* from, size_t bytes, size_t room) {
  if (bytes > room) fault = kVectorCoreException;
  if (fault == ACL_SUCCESS) std::memcpy(to, from, bytes);
  busy_us += 0.1 + bytes / (buffers > 1 ? 4e4 : 2.5e4);
}

template <class Kernel>
auto Launch(const char* name, Kernel kernel, uint32_t block_dim, void*, aclrtStream stream) {
  return [=](auto... arguments) {
    busy_us = 0;
    for (blocks = block_dim, block = 0; block < blocks; ++block) kernel(arguments...);
    Launched(name, 2 + busy_us / (blocks < kVectorCores ? blocks : kVectorCores), stream);
  };
}

}  // namespace stand_in

namespace AscendC {

enum class TPosition { VECIN, VECOUT };

inline int64_t GetBlockIdx() { return stand_in::block; }
inline int64_t GetBlockNum() { return stand_in::blocks; }
template <pipe_t>
void PipeBarrier() {}

template <class T>
struct GlobalTensor {
  void SetGlobalBuffer(T* start, uint64_t) { data = start; }
  GlobalTensor operator[](uint64_t offset) const { return {data + offset}; }
  T* data;
};

template <class T>
struct LocalTensor {
  T* data;
  size_t bytes;
};

template <TPosition, int>
struct TQue {
  ~TQue() { std::free(data); }
  template <class T>
  LocalTensor<T> AllocTensor() {
    return {static_cast<T*>(data), bytes};
  }
  template <class T>
  LocalTensor<T> DeQue() {
    return AllocTensor<T>();
  }
  template <class T>
  void EnQue(LocalTensor<T>) {}
  template <class T>
  void FreeTensor(LocalTensor<T>) {}

  void* data = nullptr;
  size_t bytes = 0;
};

struct TPipe {
  template <class Queue>
  void InitBuffer(Queue& queue, uint32_t count, size_t bytes) {
    queue.data = std::malloc(queue.bytes = bytes);
    stand_in::buffers = count;
    used += count * bytes;
    if (used > stand_in::kUbBytes) stand_in::fault = stand_in::kVectorCoreException;
  }
  size_t used = 0;
};

struct DataCopyExtParams {
  uint16_t blockCount;
  uint32_t blockLen, srcStride, dstStride, rsv;
};
template <class T>
struct DataCopyPadExtParams {};

template <class T>
void DataCopyPad(LocalTensor<T> to, GlobalTensor<T> from, DataCopyExtParams size,
                 DataCopyPadExtParams<T> = {}) {
  stand_in::Copy(to.data, from.data, size.blockLen, to.bytes);
}

template <class T>
void DataCopyPad(GlobalTensor<T> to, LocalTensor<T> from, DataCopyExtParams size) {
  stand_in::Copy(to.data, from.data, size.blockLen, from.bytes);
}

template <class To, class From>
void DataCopy(To to, From from, uint32_t count) {
  const uint32_t bytes = count * sizeof *to.data;
  if (bytes % 32 != 0) stand_in::fault = stand_in::kVectorCoreException;
  DataCopyPad(to, from, {1, bytes, 0, 0, 0});
}

template <class T>
void Add(LocalTensor<T> sum, LocalTensor<T> a, LocalTensor<T> b, int32_t count) {
  for (int32_t i = 0; i < count; ++i) sum.data[i] = a.data[i] + b.data[i];
}

template <class T>
void LeakyRelu(LocalTensor<T> to, LocalTensor<T> from, T slope, int32_t count) {
  for (int32_t i = 0; i < count; ++i) to.data[i] = from.data[i] * (from.data[i] > 0 ? 1 : slope);
}

template <class T>
void Relu(LocalTensor<T> to, LocalTensor<T> from, int32_t count) {
  LeakyRelu(to, from, T{0}, count);
}

}  // namespace AscendC
