#include "ingest/readers/splits.h"

#include <algorithm>

namespace khop {
namespace {

absl::StatusOr<SplitIndex> ParseSplit(std::string_view text) {
  static const absl::flat_hash_map<std::string, SplitIndex> kSplits = {
      {"train", 0},      {"training", 0}, {"val", 1},  {"valid", 1},
      {"validation", 1}, {"dev", 1},      {"test", 2}, {"testing", 2}};
  if (MeansMissing(text)) return kNoSplit;
  const auto found = kSplits.find(PlainName(text));
  if (found != kSplits.end()) return found->second;
  return Invalid(Quoted(text), " is not train, val, test or empty");
}

absl::Status Join(SplitIndex& held, SplitIndex split, std::string_view who) {
  const SplitIndex before = std::exchange(held, split);
  if (before == kNoSplit) return absl::OkStatus();
  if (before == split) return Invalid(who, " is listed twice");
  return Invalid(who, " is in both ", kSplitNames[before], " and ", kSplitNames[split],
                 "; splits may not overlap");
}

absl::StatusOr<std::vector<bool>> ReadMask(const Block& block, size_t column) {
  constexpr std::string_view kRemedy = "a mask holds 0 and 1, or false and true";
  KHOP_ASSIGN_OR_RETURN(Cells cells, block.Read(column));
  KHOP_RETURN_IF_ERROR(cells.RequireOneValueEach());
  KHOP_RETURN_IF_ERROR(cells.ToReals(kRemedy));
  const auto odd = std::ranges::find_if(cells.reals, [](double x) { return x != 0 && x != 1; });
  if (odd != cells.reals.end()) return cells.At(odd - cells.reals.begin(), Invalid(kRemedy));
  return std::vector<bool>(cells.reals.begin(), cells.reals.end());
}

class SplitFileReader {
 public:
  SplitFileReader(const VertexSource& source, const VertexIds& ids, SplitIndex split,
                  Array<SplitIndex>& splits)
      : source_(source), ids_(ids), split_(split), splits_(splits) {}

  absl::Status Read(const Paths& files, RowMatcher match_rows, const ReadContext& context) && {
    Role id{"ids", "--id", {}, UsualIdNames(source_)};
    const TableOptions options{.text = source_,
                               .shape = ArrayShape::kTall,
                               .is_column_name = NamesOneOf(std::array{&id}),
                               .is_id = std::bind_front(&IdMap::Has, &ids_.map)};
    const auto begin = [&](const TableInfo& info) -> absl::StatusOr<Convert> {
      KHOP_ASSIGN_OR_RETURN(const size_t column, ChooseColumn(info, id, context.notes));
      return std::bind_front(info.is_mask ? &SplitFileReader::TakeMask : &SplitFileReader::TakeIds,
                             this, column);
    };
    KHOP_RETURN_IF_ERROR(ScanTable(files, options, context.observer, begin));
    const std::string& name = files.front().native();
    dropped_.Report(name, "row", context.notes);
    if (mask_.empty()) return absl::OkStatus();
    KHOP_ASSIGN_OR_RETURN(const Array<InputRow> rows, match_rows(name, mask_.size()));
    for (InputRow vertex = 0; vertex < rows.size(); ++vertex) {
      if (rows[vertex] == kNoRow || !mask_[rows[vertex]]) continue;
      KHOP_RETURN_IF_ERROR(Within(Enter(vertex), name, ", row ", rows[vertex], " (from 0)"));
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<size_t> ChooseColumn(const TableInfo& info, Role id, Words& notes) const {
    const size_t count = info.header.size();
    std::string note =
        absl::StrCat(info.name, ": ", kSplitNames[split_], info.is_mask ? " mask" : " ids");
    if (info.is_array) {
      if (source_.fold >= count) return Invalid(info.name, " has no --fold ", source_.fold);
      if (count > 1) absl::StrAppend(&note, ", --fold ", source_.fold, " of 0 to ", count - 1);
      notes.push_back(note);
      return source_.fold;
    }
    Roles roles(info);
    KHOP_RETURN_IF_ERROR(roles.Guess(id, id.usual));
    if (id.is_open() && (info.types.empty() ? roles.Free().size() == 1 : !roles.Free().empty()))
      roles.Give(id, {roles.Free()[0]});
    if (count == 1) id.columns = {0};
    if (id.is_open())
      return Invalid(info.name, " should have one column, or one named id; it has ",
                     roles.ListAll());
    notes.push_back(
        count == 1 ? note : absl::StrCat(info.name, ": ", kSplitNames[split_], " ", roles.Note()));
    return id.columns[0];
  }

  absl::Status Enter(InputRow vertex) {
    SplitIndex& held = splits_[vertex];
    return Join(
        held, split_,
        held == kNoSplit ? "" : absl::StrCat("the ", ids_.type, " ", ids_.map.Show(vertex)));
  }

  absl::StatusOr<Commit> TakeMask(size_t column, const Block& block) {
    KHOP_ASSIGN_OR_RETURN(std::vector<bool> mask, ReadMask(block, column));
    return [this, mask = std::move(mask)] {
      std::ranges::copy(mask, mask_.extend(mask.size()));
      return absl::OkStatus();
    };
  }

  absl::StatusOr<Commit> TakeIds(size_t column, const Block& block) {
    KHOP_ASSIGN_OR_RETURN(IdCells ids,
                          IdCells::Read(block, column, ids_.map.type(), source_.drop_empty_ids));
    std::vector<InputRow> vertices = ids_.map.Find(ids);
    return [this, ids = std::move(ids), vertices = std::move(vertices)] {
      for (size_t i = 0; i < vertices.size(); ++i) {
        if (vertices[i] != kNoRow) {
          if (const absl::Status entered = Enter(vertices[i]); !entered.ok())
            return ids.cells.At(i, entered);
        } else if (ids.IsEmpty(i) || source_.unknown_ids == IfUnknown::kDrop) {
          ++(ids.IsEmpty(i) ? dropped_.without_id : dropped_.unknown);
        } else {
          return ids.cells.At(i, Invalid("the graph has no ", ids_.type, " ", ids.Show(i),
                                         "; pass --unknown-ids drop to leave it out"));
        }
      }
      return absl::OkStatus();
    };
  }

  const VertexSource& source_;
  const VertexIds& ids_;
  SplitIndex split_;
  Array<SplitIndex>& splits_;
  Array<bool> mask_;
  Dropped dropped_;
};

}  // namespace

absl::StatusOr<std::vector<SplitIndex>> ReadSplitColumns(const Block& block,
                                                         const VertexRoles& roles) {
  std::vector<SplitIndex> splits;
  if (!roles.split.columns.empty()) {
    KHOP_ASSIGN_OR_RETURN(Cells cells, block.Read(roles.split.columns[0]));
    KHOP_RETURN_IF_ERROR(cells.RequireOneValueEach());
    cells.ToTexts();
    for (const std::string_view text : cells.texts) {
      const absl::StatusOr<SplitIndex> split = ParseSplit(text);
      if (!split.ok()) return cells.At(splits.size(), split.status());
      splits.push_back(*split);
    }
    return splits;
  }
  for (SplitIndex split = 0; split < SplitIndex{kSplitNames.size()}; ++split) {
    for (const size_t column : roles.masks[split].columns) {
      KHOP_ASSIGN_OR_RETURN(const std::vector<bool> mask, ReadMask(block, column));
      splits.resize(mask.size(), kNoSplit);
      for (size_t row = 0; row < mask.size(); ++row) {
        const absl::Status joined =
            mask[row] ? Join(splits[row], split, "the row") : absl::OkStatus();
        if (!joined.ok()) return block.At(row, column, joined);
      }
    }
  }
  return splits;
}

absl::Status ReadSplitFiles(const VertexSource& source, const VertexIds& ids, RowMatcher match_rows,
                            const ReadContext& context, Array<SplitIndex>& splits) {
  for (SplitIndex split = 0; const Paths* const files : source.split_files()) {
    if (!files->empty()) {
      if (splits.empty()) splits.assign(ids.map.size(), kNoSplit);
      KHOP_RETURN_IF_ERROR(
          SplitFileReader(source, ids, split, splits).Read(*files, match_rows, context));
    }
    ++split;
  }
  return absl::OkStatus();
}

}  // namespace khop
