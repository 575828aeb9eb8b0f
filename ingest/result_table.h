#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"

namespace khop {

// The columns: "id", then "label" if there are classes, then a float32 for each value's name.
struct ResultLayout {
  bool integer_ids = false;
  std::vector<std::string> classes;
  std::vector<std::string> value_names;
};

// A table with a row per vertex, as .csv, .csv.gz or .parquet by its path's ending. It appears
// whole at `Publish` or not at all, and its memory does not grow with the rows. For one thread.
class ResultTable {
 public:
  // Refuses another ending, a folder, and an existing file unless `replace`. Changes nothing.
  static absl::Status CheckPath(const Path& path, bool replace);
  // Makes the parent folders. Refuses two columns of one name.
  static absl::StatusOr<std::unique_ptr<ResultTable>> Create(const Path& path, ResultLayout layout,
                                                             bool replace);
  virtual ~ResultTable() = default;

  // `labels` are indices into the classes, and none if there are no classes. `values` come row by
  // row. After a failure, the table can only be destroyed.
  virtual absl::Status Append(std::span<const std::string> ids, std::span<const int32_t> labels,
                              std::span<const float> values) = 0;
  // Call it once, last.
  virtual absl::Status Publish() = 0;
};

}  // namespace khop
