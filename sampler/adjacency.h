#pragma once

#include <array>
#include <span>

#include "graph/stored_graph.h"
#include "sampler/sample_spec.h"
#include "sampler/search.h"

namespace khop {

inline constexpr size_t kTileVertices = 256;

template <typename T>
using PerTile = std::array<T, kTileVertices>;

// Reads the incoming edges of one relation, whose numbers are stored as `Word`. It works a tile of
// vertices at a time, so that their cache misses overlap.
template <typename Word>
class Adjacency {
 public:
  using List = std::span<const Word>;

  Adjacency(const StoredGraph& graph, const Relation& relation)
      : graph_(graph),
        relation_(relation),
        vertex_table_(graph.schema().types[relation.destination_type].table),
        ends_column_(graph.schema().tables[vertex_table_].ColumnIndex(relation.EndsColumn())),
        source_column_(edges().ColumnIndex(kSourceColumn)),
        time_column_(TimeColumnOf(graph.schema(), relation)),
        cursor_(graph, vertex_table_),
        row_cursor_(graph, vertex_table_) {}

  const Table& edges() const { return graph_.schema().tables[relation_.table]; }
  // Otherwise its lists ascend by time.
  bool ascends_by_source() const { return !time_column_; }

  // Points `lists[i]` at the sources of `tile[i]`, which have passed their checksums. With `times`,
  // the list ends before the first edge that is later than `times[i]`.
  absl::Status Read(std::span<const Vertex> tile, std::span<const int64_t> times, List* lists) {
    KHOP_RETURN_IF_ERROR(ReadWhole(tile, lists));
    if (times.empty()) return absl::OkStatus();
    KHOP_RETURN_IF_ERROR(CheckTimes(graph_.schema(), relation_));
    return time_column_ ? CutAt(*time_column_, times, {lists, tile.size()}) : absl::OkStatus();
  }

  // After `Read`, points `values[i]` at a column's values for the edges of `lists[i]`. They have
  // passed their checksums, and an empty list has one value to spare.
  template <typename T>
  absl::Status ReadBeside(int column, std::span<const List> lists, const T** values) const {
    static constexpr T kSpare{};
    const Chunk* chunk = nullptr;
    const T* section = nullptr;
    for (size_t i = 0; i < lists.size(); ++i) {
      const ChunkView& view = places_[i].view;
      if (view.chunk != chunk) {
        chunk = view.chunk;
        section = reinterpret_cast<const T*>(chunk->Section(relation_.table, column));
      }
      values[i] = lists[i].empty() ? &kSpare : section + (lists[i].data() - view.sources);
      if (!chunk->IsIntact(values[i], lists[i].size() * sizeof(T))) return chunk->Damage();
    }
    return absl::OkStatus();
  }

  // After `Read`, sets `rows[i]` to the row of the first edge in `lists[i]`.
  void FindFirstRows(std::span<const Vertex> tile, const List* lists, int64_t* rows) {
    const std::vector<int64_t>& bounds = edges().bounds;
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

  absl::Status ReadWhole(std::span<const Vertex> tile, List* lists) {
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

  absl::Status CutAt(int column, std::span<const int64_t> limits, std::span<List> lists) const {
    PerTile<const int64_t*> times;
    KHOP_RETURN_IF_ERROR(ReadBeside(column, lists, times.data()));
    PerTile<Search<int64_t>> searches;
    for (size_t i = 0; i < lists.size(); ++i) searches[i] = {times[i], lists[i].size(), limits[i]};
    SearchTogether<int64_t>({searches.data(), lists.size()});
    for (size_t i = 0; i < lists.size(); ++i) lists[i] = lists[i].first(searches[i].at - times[i]);
    return absl::OkStatus();
  }

  ChunkView ViewOf(int index) const {
    const Chunk& chunk = graph_.chunk(index);
    return {&chunk, reinterpret_cast<const Word*>(chunk.Section(vertex_table_, ends_column_)),
            reinterpret_cast<const Word*>(chunk.Section(relation_.table, source_column_)),
            static_cast<uint64_t>(edges().RowsIn(index))};
  }

  const StoredGraph& graph_;
  const Relation& relation_;
  int vertex_table_;
  int ends_column_;
  int source_column_;
  std::optional<int> time_column_;
  RowCursor cursor_;
  // Apart from `cursor_`, so that `Read` keeps nothing for the sake of edge rows.
  RowCursor row_cursor_;
  ChunkView current_{};
  PerTile<Place> places_;
};

// Calls `use` with the adjacency of one of the stored relations.
template <typename Use>
auto WithAdjacency(const StoredGraph& graph, int stored_relation, const Use& use) {
  const Relation& relation = graph.schema().StoredRelation(stored_relation);
  if (graph.schema().IsNarrow(relation)) return use(Adjacency<uint32_t>(graph, relation));
  return use(Adjacency<uint64_t>(graph, relation));
}

}  // namespace khop
