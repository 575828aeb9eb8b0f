#pragma once

#include "ingest/columns/cell_rules.h"
#include "ingest/columns/names.h"
#include "ingest/columns/roles.h"
#include "ingest/columns/row_choice.h"

namespace khop {

// Feature columns that become one indicator for each value. A cell may list several.
class CategoryColumns {
 public:
  using Piece = std::vector<Cells>;

  static absl::StatusOr<Piece> Convert(const Block& block, const ColumnList& columns,
                                       const CellRules& rules);
  // With `as_indices`, the values are the indicators' own numbers.
  absl::Status Append(const Piece& piece, bool as_indices);

  // Column after column, each with its values sorted.
  Matrix Finish(const RowChoice& choice, Words columns) &&;

 private:
  struct Mark {
    uint32_t column;
    int32_t code;
  };

  absl::Status Add(const Cells& cells, size_t i, uint32_t column, bool as_indices);

  std::vector<Names> names_;
  size_t indicators_ = 0;
  // Row r has the marks from `ends_[r - 1]` up to `ends_[r]`.
  Array<Mark> marks_;
  Array<uint64_t> ends_;
};

}  // namespace khop
