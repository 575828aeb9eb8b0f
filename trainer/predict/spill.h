#pragma once

#include <memory>

#include "base/files.h"

namespace khop {

// Room for one layer's rows: in memory, or in a mapped file that has no name, and so goes with the
// process however that ends.
class Spill {
 public:
  static absl::StatusOr<Spill> InMemory(size_t bytes);
  // Takes all its disk space at once.
  static absl::StatusOr<Spill> InFolder(const Path& folder, size_t bytes);

  float* data() const { return data_.get(); }

 private:
  static absl::StatusOr<Spill> Map(size_t bytes, int flags, int file);

  std::shared_ptr<float> data_;
};

}  // namespace khop
