#pragma once

#include <span>
#include <utility>
#include <vector>

#include "ingest/tables/table_file.h"

namespace khop {

// One file of a table.
struct Part {
  Path path;
  int64_t bytes = 0;
  // The columns that Spark keeps in the names of folders, as in `split=train/`.
  std::vector<std::pair<std::string, std::string>> constants;
};

// A folder stands for the files below it, in the order of their names and numbers, without the
// empty ones and those that start with `.` or `_`.
absl::StatusOr<std::vector<Part>> ListParts(std::span<const Path> paths);

// The name's ending says what the format is.
TableOrError OpenPart(const Part& part, const TableOptions& options);

// Of a Matrix Market file: its rows, columns and entries. It reads little of any other.
absl::StatusOr<std::optional<std::array<int64_t, 3>>> ReadMatrixSize(const Path& path,
                                                                     const TextOptions& options);

}  // namespace khop
