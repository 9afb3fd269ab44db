// Aligned storage. It stands in for std::vector, whose header would slow every trial's build.
#pragma once

#include <cstddef>
#include <new>

namespace cpu_matmul {

// Owns uninitialised numbers that start on a cache line.
template <typename Number>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::ptrdiff_t size) { Reserve(size); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { ::operator delete(data_, kCacheLine); }

  // Makes room for at least `size` numbers. Growing loses the contents.
  void Reserve(std::ptrdiff_t size) {
    if (size <= size_) return;
    void* larger = ::operator new(size * sizeof(Number), kCacheLine);
    ::operator delete(data_, kCacheLine);
    data_ = static_cast<Number*>(larger);
    size_ = size;
  }

  Number* data() const { return data_; }
  std::ptrdiff_t size() const { return size_; }
  Number& operator[](std::ptrdiff_t index) const { return data_[index]; }

 private:
  static constexpr std::align_val_t kCacheLine{64};

  Number* data_ = nullptr;
  std::ptrdiff_t size_ = 0;
};

}  // namespace cpu_matmul
