#include "ingest/id_list.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/str_split.h"
#include "ingest/columns/id_cells.h"
#include "ingest/readers/vertex_roles.h"
#include "ingest/tables/line_reader.h"
#include "ingest/tables/parts.h"
#include "ingest/tables/scan.h"

namespace khop {
namespace {

// The readers' errors may suggest a flag that only import has.
absl::Status WithoutImportFlags(const absl::Status& status) {
  static const RE2 kRemedy(
      "; (pass|see|check|choose with|name its encoding,|if that is a row,) [^;]*$");
  std::string message(status.message());
  RE2::Replace(&message, kRemedy, "; save the ids as UTF-8, in one column headed id");
  return {status.code(), message};
}

// No flag names a list's encoding, so its byte order mark does. Errors arise again when it is read.
bool IsUtf16(const Path& file) {
  absl::StatusOr<LineReader> reader = LineReader::Open(file, "");
  const std::string start = reader.ok() ? reader->ReadText().value_or("") : "";
  return start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF");
}

// Import tells text ids from a header by looking them up. Here, in a file of one column, whatever
// has no word of a header passes for an id.
absl::Status ExpectTextIds(const Path& file, TableOptions& options) {
  TableOptions trial = options;
  trial.text.header = false;
  trial.is_id = [is_name = options.is_column_name](std::string_view cell) {
    const std::vector<std::string_view> words = absl::StrSplit(cell, ' ');
    return !is_name(cell) && std::ranges::none_of(words, is_name);
  };
  KHOP_ASSIGN_OR_RETURN(const std::vector<Part> parts, ListParts({&file, 1}));
  KHOP_ASSIGN_OR_RETURN(const std::unique_ptr<TableFile> table, OpenPart(parts.front(), trial));
  if (table->info().header.size() == 1) options.is_id = trial.is_id;
  return absl::OkStatus();
}

absl::StatusOr<size_t> ChooseColumn(const TableInfo& info, Role id, IdType type) {
  if (info.is_mask) return Invalid(info.name, " is a mask; save the ids themselves");
  if (info.header.size() == 1 && id.given.empty()) {
    if (info.title_lines == 0 || type == IdType::kInteger) return 0;
    return Invalid(info.name,
                   " begins with what could be ids or a title; put id on its first line");
  }
  Roles roles(info);
  KHOP_RETURN_IF_ERROR(id.given.empty() ? roles.Guess(id, id.usual)
                                        : roles.Assign(std::array{&id}));
  if (!id.is_open()) return id.columns[0];
  const ColumnList free = roles.Free();
  if (free.size() == 1 || (!free.empty() && !info.types.empty())) return free[0];
  return Invalid(info.name, " should have one column, or one named id or named by --id; it has ",
                 roles.ListAll());
}

absl::StatusOr<Commit> TakeIds(Words* list, IdType type, size_t column, const Block& block) {
  KHOP_ASSIGN_OR_RETURN(const IdCells ids,
                        IdCells::Read(block, column, type, /*allow_empty=*/true));
  Words texts;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (ids.IsEmpty(i)) return ids.cells.At(i, Invalid("the id is empty"));
    texts.push_back(ids.as_text ? std::string(ids.cells.texts[i]) : absl::StrCat(ids.keys[i]));
  }
  return [list, texts = std::move(texts)]() mutable {
    std::ranges::move(texts, std::back_inserter(*list));
    return absl::OkStatus();
  };
}

absl::Status ReadInto(Words& list, const Path& file, IdType type, Role id) {
  TableOptions options{.shape = ArrayShape::kTall, .is_column_name = NamesOneOf(std::array{&id})};
  if (IsUtf16(file)) options.text.encoding = "utf-16";
  if (type == IdType::kText) KHOP_RETURN_IF_ERROR(ExpectTextIds(file, options));
  return ScanTable({&file, 1}, options, {}, [&](const TableInfo& info) -> absl::StatusOr<Convert> {
    KHOP_ASSIGN_OR_RETURN(const size_t column, ChooseColumn(info, id, type));
    return std::bind_front(TakeIds, &list, type, column);
  });
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ReadIdList(const Path& file, bool integer_ids,
                                                    const std::string& type,
                                                    const std::string& column) {
  VertexSource source;
  source.name = type;
  Role id{"id", "--id", {}, UsualIdNames(source)};
  if (!column.empty()) id.given = {column};
  Words list;
  KHOP_RETURN_IF_ERROR(
      WithoutImportFlags(ReadInto(list, file, integer_ids ? IdType::kInteger : IdType::kText, id)));
  if (list.empty()) return Invalid(file.native(), " holds no ids");
  return list;
}

}  // namespace khop
