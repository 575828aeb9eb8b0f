#pragma once

#include "ingest/columns/cell_rules.h"
#include "ingest/columns/roles.h"
#include "ingest/columns/row_choice.h"

namespace khop {

// Feature columns of numbers, or of lists of numbers that are all as long.
class NumberColumns {
 public:
  // Some rows. A missing value is NaN.
  template <typename Values>
  struct Rows {
    size_t count = 0;
    // By column. One that has held nothing so far has 0 and takes no room.
    std::vector<size_t> widths;
    Values values;
  };
  using Piece = Rows<Buffer<float>>;

  static absl::StatusOr<Piece> Convert(const Block& block, const ColumnList& columns,
                                       const CellRules& rules);
  absl::Status Append(const Block& block, const ColumnList& columns, Piece piece);

  // Fills in what is missing. For the mean, each column that lacked any adds an indicator.
  Matrix Finish(const RowChoice& choice, IfMissing missing, Words names) &&;

 private:
  Rows<Array<float>> all_;
};

// The columns of `left`, and then those of `right`. Either may be empty.
Matrix SideBySide(Matrix left, Matrix right);

}  // namespace khop
