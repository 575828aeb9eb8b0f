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

// The rows of a table that the user's flags left out.
struct Dropped {
  size_t without_id = 0;
  size_t unknown = 0;
  size_t repeated = 0;

  void Report(std::string_view file, std::string_view thing, Words& notes) const {
    for (const auto& [count, why] : {std::pair(without_id, "without an id"),
                                     {unknown, "with an unknown id"},
                                     {repeated, "with a repeated id"}}) {
      if (count > 0)
        notes.push_back(absl::StrCat(file, ": dropped ", Counted(count, thing), " ", why));
    }
  }
};

}  // namespace khop
