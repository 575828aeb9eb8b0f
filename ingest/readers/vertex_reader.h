#pragma once

#include <deque>

#include "ingest/readers/vertex_table.h"

namespace khop {

// Reads one vertex type: its tables before the edges, and the rest once all vertices are known.
class VertexReader {
 public:
  VertexReader(const VertexSource& source, const ReadContext& context)
      : source_(source), context_(context), ids_{source.name, IdMap(source.id_type)} {}

  VertexIds& ids() { return ids_; }

  absl::Status ReadTables();
  // `is_alone` if the graph has no other type.
  absl::StatusOr<InputVertices> Finish(bool is_alone) &&;

 private:
  absl::Status Read(const Paths& files, Purpose purpose);
  // Each vertex's row in a table that has no ids.
  absl::StatusOr<Array<InputRow>> MatchRows(std::string_view name, size_t rows) const;
  absl::Status Merge(VertexTable& table, Array<InputRow> rows, InputVertices& vertices);

  const VertexSource& source_;
  const ReadContext& context_;
  VertexIds ids_;
  std::deque<VertexTable> tables_;
};

}  // namespace khop
