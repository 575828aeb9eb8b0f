#pragma once

#include "ingest/columns/id_map.h"

namespace khop {

// The vertices of one type, as its tables and relations come to name them.
struct VertexIds {
  std::string type;
  IdMap map;
  // The file that lists all vertices. Until there is one, any id makes a vertex.
  std::string listed_in;

  // Whether reading may add vertices. If not, threads can look ids up in parallel.
  bool Grows(IfUnknown unknown) const { return listed_in.empty() || unknown == IfUnknown::kAdd; }

  absl::Status Unknown(const IdCells& ids, size_t i) const {
    return ids.cells.At(i, Invalid(listed_in, " has no ", type, " ", ids.Show(i),
                                   "; pass --unknown-ids drop or --unknown-ids add"));
  }
};

// "3 rows" and "1 row".
inline std::string Counted(size_t count, std::string_view thing) {
  return absl::StrCat(count, " ", thing, count == 1 ? "" : "s");
}

}  // namespace khop
