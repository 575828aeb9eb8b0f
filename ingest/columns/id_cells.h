#pragma once

#include "ingest/sources/source.h"

namespace khop {

// One block's ids from one column, as integers if they all are, and otherwise as text.
struct IdCells {
  // Its `nulls` mark the empty ones.
  Cells cells;
  // The integers, or the first keys of the texts.
  std::vector<int64_t> keys;
  bool as_text = false;
  // Whether an integer is written as a float, such as "7.0".
  bool has_floats = false;

  static absl::StatusOr<IdCells> Read(const Block& block, size_t column, std::optional<IdType> type,
                                      bool allow_empty);

  size_t size() const { return keys.size(); }
  bool IsEmpty(size_t i) const { return cells.IsNull(i); }
  // For a message.
  std::string Show(size_t i) const {
    return as_text ? Quoted(cells.texts[i]) : absl::StrCat(keys[i]);
  }

  // Whether this one is an integer, even if others are not.
  bool ReadInteger(size_t i, int64_t& id) const;
  void ToTexts();
};

// From a cell of text. "7.0" is 7, unless the file declares the column to be text.
bool ParseIntegerCell(const Cells& cells, size_t i, int64_t& value);

}  // namespace khop
