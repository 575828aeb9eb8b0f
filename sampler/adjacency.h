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
        ends_(graph.Sections(vertex_table_, graph.schema().tables[vertex_table_].ColumnIndex(
                                                relation.EndsColumn()))),
        sources_(graph.Sections(relation.table, edges().ColumnIndex(kSourceColumn))),
        edge_bounds_(edges().bounds),
        time_column_(TimeColumnOf(graph.schema(), relation)),
        cursor_(graph, vertex_table_) {}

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
    const std::span<const std::byte* const> sections = graph_.Sections(relation_.table, column);
    for (size_t i = 0; i < lists.size(); ++i) {
      const int chunk = places_[i].chunk;
      values[i] = lists[i].empty()
                      ? &kSpare
                      : In<T>(sections, chunk) + (lists[i].data() - In<Word>(sources_, chunk));
      if (!graph_.chunk(chunk).IsIntact(values[i], lists[i].size() * sizeof(T))) {
        return graph_.chunk(chunk).Damage();
      }
    }
    return absl::OkStatus();
  }

  // After `Read`, sets `rows[i]` to the row of the first edge in `lists[i]`.
  void FindFirstRows(std::span<const Vertex> tile, const List* lists, int64_t* rows) const {
    for (size_t i = 0; i < tile.size(); ++i) {
      const int chunk = places_[i].chunk;
      rows[i] = edge_bounds_[chunk] + (lists[i].data() - In<Word>(sources_, chunk));
    }
  }

 private:
  struct Place {
    // Of the vertex's list.
    const Word* end;
    int chunk;
    bool is_first;
  };

  template <typename T>
  const T* In(std::span<const std::byte* const> sections, int chunk) const {
    return reinterpret_cast<const T*>(sections[chunk - first_chunk_]);
  }

  absl::Status ReadWhole(std::span<const Vertex> tile, List* lists) {
    // A copy, which the stores cannot alias.
    RowCursor cursor = cursor_;
    for (size_t i = 0; i < tile.size(); ++i) {
      if (!cursor.Covers(tile[i]) && !cursor.Seek(tile[i])) {
        return graph_.NotHeld(vertex_table_, tile[i]);
      }
      const int64_t offset = cursor.Offset(tile[i]);
      places_[i] = {In<Word>(ends_, cursor.chunk()) + offset, cursor.chunk(), offset == 0};
      __builtin_prefetch(places_[i].end);
    }
    for (size_t i = 0; i < tile.size(); ++i) {
      const auto [last, index, is_first] = places_[i];
      const Chunk& chunk = graph_.chunk(index);
      const Word* const sources = In<Word>(sources_, index);
      const Word* const first = is_first ? last : last - 1;
      const uint64_t begin = is_first ? 0 : *first;
      const uint64_t end = *last;
      if (!chunk.IsIntact(first, (last - first + 1) * sizeof(Word)) || begin > end ||
          end > edge_bounds_[index + 1] - edge_bounds_[index] ||
          !chunk.IsIntact(sources + begin, (end - begin) * sizeof(Word))) [[unlikely]] {
        return chunk.Damage();
      }
      lists[i] = {sources + begin, end - begin};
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

  const StoredGraph& graph_;
  const Relation& relation_;
  int vertex_table_;
  int first_chunk_ = graph_.range().begin;
  std::span<const std::byte* const> ends_;
  std::span<const std::byte* const> sources_;
  std::span<const int64_t> edge_bounds_;
  std::optional<int> time_column_;
  RowCursor cursor_;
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
