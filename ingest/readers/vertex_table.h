#pragma once

#include "ingest/columns/label_columns.h"
#include "ingest/readers/context.h"
#include "ingest/readers/vertex_ids.h"
#include "ingest/readers/vertex_roles.h"

namespace khop {

// One table of a vertex type, in the order of its rows.
class VertexTable {
 public:
  VertexTable(const VertexSource& source, VertexIds& ids)
      : attributes(source), source_(source), ids_(ids) {}

  absl::Status Read(const Paths& files, Purpose purpose, const ReadContext& context);

  std::string name;
  bool has_ids = false;
  // If it has ids: each vertex's row, or `kNoRow`. Vertices that came later are not in it.
  Array<InputRow> rows_of_vertices;
  AttributeColumns attributes;
  LabelColumns labels;
  Array<SplitIndex> splits;

 private:
  absl::StatusOr<Commit> Convert(const Block& block, const VertexRoles& roles);
  absl::Status Enrol(IdCells& ids);

  const VertexSource& source_;
  VertexIds& ids_;
  Dropped dropped_;
};

}  // namespace khop
