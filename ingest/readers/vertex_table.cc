#include "ingest/readers/vertex_table.h"

#include "ingest/readers/splits.h"

namespace khop {

absl::Status VertexTable::Read(const Paths& files, Purpose purpose, const ReadContext& context) {
  name = files.front();
  TableOptions options = VertexRoles(source_, purpose).Options();
  // No other table would then show that the rows have shifted.
  options.refuse_gaps = purpose != Purpose::kVertices && ids_.map.size() == 0;
  PartLedger ledger;
  std::optional<VertexRoles> found;
  const auto begin = [&](const TableInfo& info) -> absl::StatusOr<khop::Convert> {
    Roles roles(info);
    KHOP_RETURN_IF_ERROR(found.emplace(source_, purpose).Find(info, roles));
    KHOP_RETURN_IF_ERROR(ledger.Enter(info, roles, context.notes));
    has_ids = !found->id.columns.empty();
    attributes.Name(info, *found);
    labels.Begin(info, roles, found->label.columns);
    return [&](const Block& block) { return Convert(block, *found); };
  };
  KHOP_RETURN_IF_ERROR(ScanTable(files, options, context.observer, begin));
  dropped_.Report(name, "row", context.notes);
  return absl::OkStatus();
}

absl::StatusOr<Commit> VertexTable::Convert(const Block& block, const VertexRoles& roles) {
  IdCells ids;
  if (has_ids) {
    KHOP_ASSIGN_OR_RETURN(
        ids, IdCells::Read(block, roles.id.columns[0], ids_.map.type(), source_.drop_empty_ids));
  }
  KHOP_ASSIGN_OR_RETURN(Commit add_labels, labels.Convert(block, roles.label.columns, source_));
  KHOP_ASSIGN_OR_RETURN(auto own_splits, ReadSplitColumns(block, roles));
  KHOP_ASSIGN_OR_RETURN(Commit add_attributes, attributes.Convert(block, roles));
  return
      [this, &block, ids = std::move(ids), add_labels = std::move(add_labels),
       own_splits = std::move(own_splits), add_attributes = std::move(add_attributes)]() mutable {
        if (attributes.rows() + block.rows() > kMaxInputVertices) {
          return Invalid(name, " has more than the limit of ", kMaxInputVertices, " rows");
        }
        KHOP_RETURN_IF_ERROR(Enrol(ids));
        splits.append(own_splits);
        KHOP_RETURN_IF_ERROR(add_labels());
        return add_attributes();
      };
}

absl::Status VertexTable::Enrol(IdCells& ids) {
  const bool grows = ids_.Grows(source_.unknown_ids);
  const std::vector<InputRow> known = grows ? std::vector<InputRow>() : ids_.map.Find(ids);
  for (size_t i = 0; i < ids.size(); ++i) {
    if (ids.IsEmpty(i)) {
      ++dropped_.without_id;
      continue;
    }
    const InputRow vertex = grows ? ids_.map.Add(ids, i) : known[i];
    if (vertex == kNoRow) {
      if (source_.unknown_ids == IfUnknown::kError) return ids_.Unknown(ids, i);
      ++dropped_.unknown;
      continue;
    }
    while (rows_of_vertices.size() <= vertex) rows_of_vertices.push_back(kNoRow);
    InputRow& row = rows_of_vertices[vertex];
    if (row != kNoRow && source_.repeated_ids == IfRepeated::kError) {
      return ids.cells.At(
          i, Invalid("the id ", ids.Show(i),
                     " is listed twice; pass --repeated-ids first or last to keep one row"));
    }
    dropped_.repeated += row != kNoRow ? 1 : 0;
    if (row == kNoRow || source_.repeated_ids == IfRepeated::kLast) row = attributes.rows() + i;
  }
  return ids_.map.status();
}

}  // namespace khop
