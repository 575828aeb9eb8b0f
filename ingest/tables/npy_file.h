#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"

namespace khop {

// A NumPy array of numbers with at most two dimensions. A vector is a column.
struct NpyFile {
  // As NumPy has it: 'b' for a boolean, 'i', 'u' or 'f'.
  char kind = 'i';
  size_t item_bytes = 0;
  bool big_endian = false;
  int64_t rows = 1;
  int64_t columns = 1;
  // In items.
  int64_t row_stride = 1;
  int64_t column_stride = 1;
  std::string_view data;
  // Keeps `data` alive.
  std::shared_ptr<const void> storage;

  // Maps a .npy file, or unpacks a member of an archive, as in `data.npz/x`.
  static absl::StatusOr<NpyFile> Open(const Path& path);
};

bool IsNpz(const Path& path);

// The names of an archive's members, each ending in ".npy".
absl::StatusOr<std::vector<std::string>> ListNpz(const Path& path);

}  // namespace khop
