#pragma once

#include <span>

#include "ingest/input_graph.h"

namespace khop {

// Which row of a table belongs to each vertex or edge.
class RowChoice {
 public:
  // Every row, in order.
  explicit RowChoice(size_t rows) : size_(rows) {}
  // `chosen` has `kNoRow` for a vertex without one, and must outlive this.
  RowChoice(std::span<const InputRow> chosen, size_t rows) : size_(chosen.size()) {
    bool is_all = chosen.size() == rows;
    for (size_t i = 0; is_all && i < rows; ++i) is_all = chosen[i] == i;
    if (!is_all) chosen_ = chosen;
  }

  size_t size() const { return size_; }
  bool is_all() const { return chosen_.empty(); }
  bool Has(size_t i) const { return is_all() || chosen_[i] != kNoRow; }
  size_t operator[](size_t i) const { return is_all() ? i : chosen_[i]; }

  // From `width` values for each row to as many for each vertex or edge.
  template <typename T>
  Array<T> Gather(Array<T> values, T absent, size_t width = 1) const {
    if (is_all() || values.empty()) return values;
    Array<T> gathered(size_ * width, absent);
    for (size_t i = 0; i < size_; ++i) {
      if (Has(i)) std::copy_n(&values[chosen_[i] * width], width, &gathered[i * width]);
    }
    return gathered;
  }

 private:
  size_t size_;
  std::span<const InputRow> chosen_;
};

}  // namespace khop
