#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/tables/parse.h"

namespace khop {

class Block;

// The values of one column in one block of rows, whatever the file's format. It points into its
// block. The conversions work in place, and place their errors.
struct Cells {
  enum class Kind : uint8_t {
    // From a file without types, so it may stand for a number or a time.
    kText,
    // What the file declares to be text.
    kString,
    kInteger,
    kReal,
    // Nanoseconds since 1970.
    kTime,
  };

  const Block* block = nullptr;
  size_t column = 0;
  Kind kind = Kind::kText;
  // One of these holds the values. A missing one is empty, NaN, or marked in `nulls`.
  std::vector<std::string_view> texts;
  std::vector<double> reals;
  std::vector<int64_t> integers;
  std::vector<bool> nulls;
  // If not empty, row i is a list of the values from `ends[i - 1]` up to `ends[i]`. A missing list
  // has one missing value.
  std::vector<size_t> ends;
  // Of the floats that `reals` were made from.
  int mantissa_bits = 53;
  bool decimal_comma = false;
  // Whatever `texts` points into, besides the block.
  std::shared_ptr<const void> storage;

  bool is_text() const { return kind == Kind::kText || kind == Kind::kString; }
  bool is_list() const { return !ends.empty(); }
  bool IsNull(size_t i) const { return !nulls.empty() && nulls[i]; }
  size_t size() const { return texts.size() + reals.size() + integers.size(); }
  size_t rows() const { return is_list() ? ends.size() : size(); }
  size_t BeginOf(size_t row) const { return !is_list() ? row : row == 0 ? 0 : ends[row - 1]; }
  size_t EndOf(size_t row) const { return is_list() ? ends[row] : row + 1; }

  // Says which file, row and column the value `i` is in.
  absl::Status At(size_t i, const absl::Status& status) const;
  absl::Status RequireOneValueEach() const;

  // Makes lists of texts such as "[1, 2]", or "1|2" if `separator` is given.
  void SplitLists(std::optional<char> separator);
  void ToTexts();
  // `remedy` ends the message for a text that is not a number.
  absl::Status ToReals(std::string_view remedy);
  absl::Status ToTimes(const TimeStyle& style, std::string_view remedy);
};

// Of a float of so many bytes.
constexpr int MantissaBits(size_t bytes) { return bytes == 2 ? 11 : bytes == 4 ? 24 : 53; }

// A user's text, made short and safe to print in a message.
std::string Quoted(std::string_view text);

}  // namespace khop
