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

// Memory aligned to a cache line, and on huge pages when large. Release it with `std::free`.
void* AllocateAligned(size_t bytes);

// A vector for hot paths: growing leaves new elements uninitialised, and shrinking keeps the
// memory, so a buffer that is reused stops allocating and faulting.
template <typename T>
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
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  void resize(size_t size) {
    if (size > capacity_) Grow(size);
    size_ = size;
  }
  void clear() { size_ = 0; }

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
  T* data() { return data_.get(); }
  const T* data() const { return data_.get(); }
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  T* end() { return data() + size_; }
  const T* end() const { return data() + size_; }
  T& operator[](size_t i) { return data()[i]; }
  const T& operator[](size_t i) const { return data()[i]; }
  const T& back() const { return data()[size_ - 1]; }

 private:
  struct Free {
    void operator()(T* memory) const { std::free(static_cast<void*>(memory)); }
  };

  [[gnu::noinline]] void Grow(size_t size) {
    // The slack is never touched until used, and spares the next, slightly larger batch a move.
    const size_t capacity = std::max(size + size / 8, 2 * size_);
    std::unique_ptr<T, Free> grown(static_cast<T*>(AllocateAligned(capacity * sizeof(T))));
    std::copy_n(data(), size_, grown.get());
    data_ = std::move(grown);
    capacity_ = capacity;
  }

  std::unique_ptr<T, Free> data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

// Views suitably aligned bytes as the values that they hold.
template <typename T>
std::span<const T> ValuesOf(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

}  // namespace khop
