#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "base/cpu.h"

namespace khop {

// Memory aligned to a cache line, and on huge pages when large.
class HeapMemory {
 public:
  void swap(HeapMemory& other) noexcept { std::swap(*this, other); }
  void* data() const { return data_.get(); }
  size_t capacity() const { return capacity_; }

  // Makes room for `needed` bytes, and keeps the first `used`.
  void Grow(size_t used, size_t needed);
  // Tells AddressSanitizer, if it is compiled in, that the first `to` bytes are now those in use.
  void MoveFence(size_t from, size_t to) const;

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  std::unique_ptr<void, Free> data_;
  size_t capacity_ = 0;
};

// A vector for hot paths: growing leaves new elements uninitialised, and shrinking keeps the
// memory, so a buffer that is reused stops allocating and faulting.
template <typename T, typename Memory = HeapMemory>
  requires std::is_trivially_copyable_v<T>
class Buffer {
 public:
  using value_type = T;

  Buffer() = default;
  explicit Buffer(size_t size) { resize(size); }
  Buffer(size_t size, T value) { assign(size, value); }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }

  void swap(Buffer& other) noexcept {
    memory_.swap(other.memory_);
    std::swap(size_, other.size_);
  }

  void resize(size_t size) {
    if (size * sizeof(T) > memory_.capacity()) memory_.Grow(size_bytes(), size * sizeof(T));
    SetSize(size);
  }
  void clear() { SetSize(0); }

  // Adds `count` elements and returns the first of them.
  T* extend(size_t count) {
    resize(size_ + count);
    return end() - count;
  }
  void push_back(T value) { *extend(1) = value; }
  void append(std::span<const T> values) { std::ranges::copy(values, extend(values.size())); }
  void assign(size_t size, T value) {
    clear();
    std::fill_n(extend(size), size, value);
  }

  size_t size() const { return size_; }
  size_t size_bytes() const { return size_ * sizeof(T); }
  bool empty() const { return size_ == 0; }
  T* data() { return static_cast<T*>(memory_.data()); }
  const T* data() const { return static_cast<const T*>(memory_.data()); }
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  T* end() { return data() + size_; }
  const T* end() const { return data() + size_; }
  T& operator[](size_t i) { return data()[i]; }
  const T& operator[](size_t i) const { return data()[i]; }
  const T& back() const { return data()[size_ - 1]; }

 private:
  void SetSize(size_t size) {
#ifdef __SANITIZE_ADDRESS__
    if constexpr (std::is_same_v<Memory, HeapMemory>) {
      memory_.MoveFence(size_bytes(), size * sizeof(T));
    }
#endif
    size_ = size;
  }

  Memory memory_;
  size_t size_ = 0;
};

// Views suitably aligned bytes as the values that they hold.
template <typename T>
std::span<const T> ValuesOf(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

}  // namespace khop
