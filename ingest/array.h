#pragma once

#include <cstddef>

#include "base/buffer.h"
#include "base/files.h"

// Whatever grows with the input lives in an `Array`, so import's private memory has one bound.
namespace khop {

// While this object lives, the process's arrays keep at most `bytes` in memory, and the rest in
// nameless files in `folder`. There can be one at a time.
class ArrayBudget {
 public:
  ArrayBudget(size_t bytes, Path folder);
  ArrayBudget(const ArrayBudget&) = delete;
  ~ArrayBudget();

  // The bytes of the largest array that would now stay in memory.
  static size_t Room();
};

// Private pages as long as the budget lasts, and then a mapped file.
class SpillingMemory {
 public:
  SpillingMemory() = default;
  SpillingMemory(const SpillingMemory&) = delete;
  ~SpillingMemory();

  void swap(SpillingMemory& other) noexcept;
  void* data() const { return data_; }
  size_t capacity() const { return capacity_; }

  // Throws `std::system_error` if the disk is full.
  void Grow(size_t used, size_t needed);

 private:
  void Spill(size_t used, size_t capacity);
  void Map(size_t capacity);

  void* data_ = nullptr;
  size_t capacity_ = 0;
  Descriptor file_;
};

template <typename T>
using Array = Buffer<T, SpillingMemory>;

}  // namespace khop
