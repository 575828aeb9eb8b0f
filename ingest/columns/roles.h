#pragma once

#include <initializer_list>

#include "ingest/sources/source.h"

namespace khop {

using ColumnList = std::vector<size_t>;

// Something that a table's columns can be for.
struct Role {
  // For the user, as in "source" and "--src".
  std::string_view name;
  std::string_view flag;
  ColumnChoice given;
  // As `PlainName` gives them.
  Words usual;
  bool takes_many = false;
  ColumnList columns;

  bool is_open() const { return given.empty() && columns.empty(); }
};

// Those of its words that are no positions, as `PlainName` gives them.
Words NamesIn(const ColumnChoice& choice);

// Whether a cell is the usual or the given name of one of the roles, and so part of a header.
std::function<bool(std::string_view)> NamesOneOf(std::span<Role* const> roles);

// Hands out one file's columns to their roles.
class Roles {
 public:
  explicit Roles(const TableInfo& info) : info_(info), states_(info.header.size()) {}

  // First the columns that the user chose, then those with usual names. A column with the usual
  // name of a role that the user filled otherwise is left out.
  absl::Status Assign(std::span<Role* const> roles);
  // For an open role.
  absl::Status Guess(Role& role, const Words& names);
  void Give(Role& role, ColumnList columns);
  void LeaveOut(const Words& names);

  // The columns that nothing has claimed, but for a data frame's index or a spreadsheet's margin.
  ColumnList Free() const;
  ColumnList FreeNamed(const Words& names) const;
  // For messages, as in "'a' 'b'".
  std::string List(const ColumnList& columns) const;
  std::string ListAll() const;

  // What was taken for what, and what was left out.
  std::string Note() const;
  // Equal for files whose rows mean the same.
  const Words& signature() const { return signature_; }

 private:
  enum class State : uint8_t { kFree, kTaken, kLeftOut };

  absl::StatusOr<size_t> FindOne(std::string_view word) const;
  absl::Status Resolve(std::string_view word, ColumnList& columns) const;
  absl::Status TakeGiven(Role& role);
  std::string NameOf(size_t column) const;

  const TableInfo& info_;
  std::vector<State> states_;
  Words taken_;
  Words signature_;
};

// Checks that the files of one table agree, and notes what the first one's columns were taken for.
class PartLedger {
 public:
  absl::Status Enter(const TableInfo& info, const Roles& roles, Words& notes);

 private:
  std::string first_;
  std::string note_;
  Words signature_;
};

}  // namespace khop
