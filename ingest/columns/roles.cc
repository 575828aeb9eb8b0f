#include "ingest/columns/roles.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace khop {
namespace {

bool IsMargin(std::string_view name) {
  return name.empty() || name == "index" || name.starts_with("Unnamed: ") ||
         name.starts_with("__index_level_");
}

ColumnList Where(const Words& header, const auto& test) {
  ColumnList columns;
  for (size_t column = 0; column < header.size(); ++column) {
    if (test(column)) columns.push_back(column);
  }
  return columns;
}

}  // namespace

Words NamesIn(const ColumnChoice& choice) {
  Words names;
  for (const std::string_view word : absl::StrSplit(absl::StrJoin(choice, ","), ',')) {
    std::string name = PlainName(word);
    if (name == "none" || name == "last" || std::ranges::all_of(name, absl::ascii_isdigit))
      continue;
    names.push_back(std::move(name));
  }
  return names;
}

std::function<bool(std::string_view)> NamesOneOf(std::span<Role* const> roles) {
  Words names;
  for (const Role* const role : roles) {
    std::ranges::copy(role->usual, std::back_inserter(names));
    std::ranges::copy(NamesIn(role->given), std::back_inserter(names));
  }
  return [names](std::string_view cell) { return std::ranges::contains(names, PlainName(cell)); };
}

absl::StatusOr<size_t> Roles::FindOne(std::string_view word) const {
  const Words& header = info_.header;
  ColumnList found = Where(header, [&](size_t i) { return header[i] == word; });
  if (found.empty())
    found = Where(header, [&](size_t i) { return absl::EqualsIgnoreCase(header[i], word); });
  size_t position = word == "last" ? header.size() : 0;
  if (position == 0 && !absl::SimpleAtoi(absl::StripPrefix(word, "#"), &position)) position = 0;
  const bool is_position = position >= 1 && position <= header.size();
  if (found.size() == 1 && (!is_position || word == "last" || found[0] == position - 1))
    return found[0];
  if (!found.empty() && !word.empty()) {
    return Invalid("in ", info_.name, ", ", Quoted(word),
                   " could be more than one column; give its position, as in '#", found[0] + 1,
                   "'");
  }
  if (is_position) return position - 1;
  return absl::NotFoundError(
      absl::StrCat(info_.name, " has no column ", Quoted(word), "; it has ", ListAll()));
}

absl::Status Roles::Resolve(std::string_view word, ColumnList& columns) const {
  const absl::StatusOr<size_t> whole = FindOne(word);
  if (whole.ok()) columns.push_back(*whole);
  if (!absl::IsNotFound(whole.status())) return whole.status();
  if (word == "none") return absl::OkStatus();
  if (absl::StrContains(word, ',')) {
    for (const std::string_view part : absl::StrSplit(word, ',')) {
      KHOP_RETURN_IF_ERROR(Resolve(absl::StripAsciiWhitespace(part), columns));
    }
    return absl::OkStatus();
  }
  const Words ends = absl::StrSplit(word, absl::StrContains(word, "..") ? ".." : "-");
  if (ends.size() != 2) return whole.status();
  const absl::StatusOr<size_t> first = FindOne(ends[0]);
  const absl::StatusOr<size_t> last = FindOne(ends[1]);
  if (!first.ok() || !last.ok() || *first > *last) return whole.status();
  for (size_t column = *first; column <= *last; ++column) columns.push_back(column);
  return absl::OkStatus();
}

absl::Status Roles::TakeGiven(Role& role) {
  ColumnList columns;
  for (const std::string& word : role.given) KHOP_RETURN_IF_ERROR(Resolve(word, columns));
  if (columns.size() > 1 && !role.takes_many) return Invalid("it takes one column");
  for (const size_t column : columns) {
    if (std::exchange(states_[column], State::kLeftOut) == State::kFree) continue;
    return Invalid(info_.name, ", ", info_.Describe(column), " is chosen twice");
  }
  // A role without a name only keeps others from its columns.
  if (!role.name.empty()) Give(role, std::move(columns));
  return absl::OkStatus();
}

absl::Status Roles::Assign(std::span<Role* const> roles) {
  for (Role* const role : roles) KHOP_RETURN_IF_ERROR(Within(TakeGiven(*role), role->flag));
  for (Role* const role : roles) {
    KHOP_RETURN_IF_ERROR(Guess(*role, role->usual));
    LeaveOut(role->usual);
  }
  return absl::OkStatus();
}

absl::Status Roles::Guess(Role& role, const Words& names) {
  if (!role.is_open()) return absl::OkStatus();
  ColumnList found = FreeNamed(names);
  if (found.size() > 1) {
    return Invalid(info_.name, ": ", info_.Describe(found[0]), " and ", info_.Describe(found[1]),
                   " could both be the ", role.name, "; choose with ", role.flag);
  }
  Give(role, std::move(found));
  return absl::OkStatus();
}

void Roles::Give(Role& role, ColumnList columns) {
  if (columns.empty()) return;
  for (const size_t column : columns) {
    states_[column] = State::kTaken;
    // Names may differ between files where a role has only one column.
    signature_.push_back(absl::StrCat(role.name, " ", role.takes_many ? NameOf(column) : ""));
  }
  const bool is_whole = !info_.has_header && states_.size() == 1;
  taken_.push_back(absl::StrCat(role.name, is_whole ? "" : " " + List(columns)));
  role.columns = std::move(columns);
}

void Roles::LeaveOut(const Words& names) {
  for (const size_t column : FreeNamed(names)) states_[column] = State::kLeftOut;
}

ColumnList Roles::Free() const {
  return Where(info_.header, [this](size_t column) {
    return states_[column] == State::kFree && !(info_.has_header && IsMargin(info_.header[column]));
  });
}

ColumnList Roles::FreeNamed(const Words& names) const {
  if (names.empty()) return {};
  return Where(info_.header, [&](size_t column) {
    return states_[column] == State::kFree &&
           std::ranges::contains(names, PlainName(info_.header[column]));
  });
}

std::string Roles::NameOf(size_t column) const {
  const std::string& name = info_.header[column];
  return name.empty() ? absl::StrCat("column ", column + 1) : Quoted(name);
}

std::string Roles::List(const ColumnList& columns) const {
  constexpr size_t kMaxListed = 12;
  const auto show = [&](size_t i) {
    return info_.has_header ? NameOf(columns[i]) : absl::StrCat(columns[i] + 1);
  };
  Words names;
  for (size_t begin = 0, end = 1; begin < columns.size(); begin = end++) {
    while (end < columns.size() && columns[end] == columns[end - 1] + 1) ++end;
    if (end - begin > (info_.has_header ? kMaxListed : 2)) {
      names.push_back(absl::StrCat(show(begin), "..", show(end - 1)));
    } else {
      for (size_t i = begin; i < end; ++i) names.push_back(show(i));
    }
  }
  if (info_.has_header) return absl::StrJoin(names, " ");
  return absl::StrCat(columns.size() == 1 ? "column " : "columns ", absl::StrJoin(names, ","));
}

std::string Roles::ListAll() const {
  if (!info_.has_header)
    return absl::StrCat("no header and ", states_.size(), " column(s), counted from 1");
  ColumnList all(states_.size());
  std::iota(all.begin(), all.end(), 0);
  return List(all);
}

std::string Roles::Note() const {
  std::string note = absl::StrJoin(taken_, ", ");
  const ColumnList others =
      Where(info_.header, [this](size_t i) { return states_[i] != State::kTaken; });
  if (!others.empty()) absl::StrAppend(&note, "; left out ", List(others));
  if (info_.title_lines > 0)
    absl::StrAppend(&note, "; passed over ", info_.title_lines, " title line(s)");
  return note;
}

absl::Status PartLedger::Enter(const TableInfo& info, const Roles& roles, Words& notes) {
  if (first_.empty()) {
    first_ = info.name;
    signature_ = roles.signature();
  } else if (roles.signature() != signature_) {
    return Invalid(info.name, " has other columns than ", first_, ", or has them in another order");
  }
  if (note_ != roles.Note()) notes.push_back(absl::StrCat(info.name, ": ", note_ = roles.Note()));
  return absl::OkStatus();
}

}  // namespace khop
