#pragma once

#include <array>
#include <span>

#include "graph/stored_graph.h"

namespace khop {

inline constexpr size_t kTileVertices = 256;

// Reads the incoming edges of one relation, whose numbers are stored as `Word`. It works a tile of
// vertices at a time, so that their cache misses overlap.
template <typename Word>
class Adjacency {
 public:
  using List = std::span<const Word>;

  Adjacency(const StoredGraph& graph, const Relation& relation)
      : graph_(graph),
        vertex_table_(graph.schema().types[relation.destination_type].table),
        edge_table_(relation.table),
        ends_column_(graph.schema().tables[vertex_table_].ColumnIndex(relation.EndsColumn())),
        source_column_(graph.schema().tables[edge_table_].ColumnIndex(kSourceColumn)),
        cursor_(graph, vertex_table_),
        row_cursor_(graph, vertex_table_) {}

  // Points `lists[i]` at the sources of `tile[i]`, which have passed their checksums.
  absl::Status Read(std::span<const Vertex> tile, List* lists) {
    for (size_t i = 0; i < tile.size(); ++i) {
      if (!cursor_.Covers(tile[i])) [[unlikely]] {
        if (!cursor_.Seek(tile[i])) return graph_.NotHeld(vertex_table_, tile[i]);
        current_ = ViewOf(cursor_.chunk());
      }
      places_[i] = {current_, cursor_.Offset(tile[i])};
      __builtin_prefetch(current_.ends + places_[i].offset);
    }
    for (size_t i = 0; i < tile.size(); ++i) {
      const auto& [view, offset] = places_[i];
      const Word* const last = view.ends + offset;
      const Word* const first = offset == 0 ? last : last - 1;
      const uint64_t begin = offset == 0 ? 0 : *first;
      const uint64_t end = *last;
      if (!view.chunk->IsIntact(first, (last - first + 1) * sizeof(Word)) || begin > end ||
          end > view.edges ||
          !view.chunk->IsIntact(view.sources + begin, (end - begin) * sizeof(Word))) [[unlikely]] {
        return view.chunk->Damage();
      }
      lists[i] = {view.sources + begin, end - begin};
    }
    return absl::OkStatus();
  }

  // After `Read`, sets `rows[i]` to the row of the first edge in `lists[i]`.
  void FindFirstRows(std::span<const Vertex> tile, const List* lists, int64_t* rows) {
    const std::vector<int64_t>& bounds = graph_.schema().tables[edge_table_].bounds;
    for (size_t i = 0; i < tile.size(); ++i) {
      if (!row_cursor_.Covers(tile[i])) row_cursor_.Seek(tile[i]);
      rows[i] = bounds[row_cursor_.chunk()] + (lists[i].data() - places_[i].view.sources);
    }
  }

 private:
  struct ChunkView {
    const Chunk* chunk;
    const Word* ends;
    const Word* sources;
    uint64_t edges;
  };
  struct Place {
    ChunkView view;
    int64_t offset;
  };

  ChunkView ViewOf(int index) const {
    const Chunk& chunk = graph_.chunk(index);
    return {&chunk, reinterpret_cast<const Word*>(chunk.Section(vertex_table_, ends_column_)),
            reinterpret_cast<const Word*>(chunk.Section(edge_table_, source_column_)),
            static_cast<uint64_t>(graph_.schema().tables[edge_table_].RowsIn(index))};
  }

  const StoredGraph& graph_;
  int vertex_table_;
  int edge_table_;
  int ends_column_;
  int source_column_;
  RowCursor cursor_;
  // Apart from `cursor_`, so that `Read` keeps nothing for the sake of edge rows.
  RowCursor row_cursor_;
  ChunkView current_{};
  std::array<Place, kTileVertices> places_;
};

}  // namespace khop
