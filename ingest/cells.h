#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "ingest/input_graph.h"

// From the text of one cell to its value.
namespace khop {

// A user's text, made short and safe to print in a message.
std::string Quoted(std::string_view text);

bool IsUtf8(std::string_view text);

// "12" for "12.0", which is how data frames write an integer column that has gaps.
std::string_view WithoutZeroFraction(std::string_view cell);

// Refuses any spelling that the id would not keep, such as "007".
absl::StatusOr<UserId> ParseId(std::string_view cell);

absl::StatusOr<SplitIndex> ParseSplit(std::string_view cell);

// Reads the finite numbers of one file.
class NumberParser {
 public:
  // A file that may have decimal commas must not have decimal points as well, since one of the
  // two would then group thousands.
  explicit NumberParser(bool allow_decimal_comma) : allow_comma_(allow_decimal_comma) {}

  absl::Status Parse(std::string_view cell, float& value);

 private:
  bool allow_comma_;
  bool seen_comma_ = false;
  bool seen_point_ = false;
  std::string respelled_;
};

}  // namespace khop
