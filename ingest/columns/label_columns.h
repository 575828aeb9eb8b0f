#pragma once

#include <cmath>

#include "ingest/columns/names.h"
#include "ingest/columns/roles.h"
#include "ingest/columns/row_choice.h"
#include "ingest/tables/scan.h"

namespace khop {

// A number, a name, or neither.
struct [[gnu::packed]] Label {
  static constexpr int32_t kNoName = -1;

  double number = NAN;
  int32_t name = kNoName;

  bool is_number() const { return !std::isnan(number); }
  bool is_name() const { return name != kNoName; }
  bool is_missing() const { return !is_number() && !is_name(); }
};

// One table's labels as they are listed, whatever kind they turn out to be.
struct LabelColumns {
  static constexpr size_t kMaxClasses = 1 << 20;

  // The file and the columns, for messages. Empty if the table has no labels.
  std::string where;
  Words column_names;
  Names names;
  bool has_lists = false;
  // Whether a cell of text is no list.
  bool has_bare_texts = false;
  // Row r has the labels from `ends[r - 1]` up to `ends[r]`.
  Array<Label> labels;
  Array<uint64_t> ends;

  // Call it for each file, before its blocks.
  void Begin(const TableInfo& info, const Roles& roles, const ColumnList& columns);
  absl::StatusOr<Commit> Convert(const Block& block, const ColumnList& columns,
                                 const VertexSource& source);

  std::span<const Label> Of(size_t row) const {
    return {labels.data() + (row == 0 ? 0 : ends[row - 1]), labels.data() + ends[row]};
  }
  absl::Status TooManyClasses() const;
};

}  // namespace khop
