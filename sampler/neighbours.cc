#include "sampler/neighbours.h"

#include <algorithm>

#include "sampler/strategies/partner.h"
#include "sampler/strategies/ranked.h"
#include "sampler/strategies/runs.h"
#include "sampler/strategies/uniform.h"
#include "sampler/strategies/weighted.h"

namespace khop {
namespace {

constexpr size_t kAnyEdges = ~size_t{0};

struct Job {
  const SampleSpec& spec;
  std::span<const Vertex> vertices;
  const PerVertex& each;
  size_t room;
  Neighbours& out;
};

// Out of line, so that it takes no registers from the draws.
template <typename Word, typename Chooser>
[[gnu::noinline]] void AddEdgeRows(Adjacency<Word>& adjacency, const Chooser& strategy,
                                   const Tile<Word>& tile, Neighbours& out) {
  PerTile<int64_t> first_rows;
  adjacency.FindFirstRows(tile.vertices, tile.lists.data(), first_rows.data());
  strategy.AddEdgeRows(tile, first_rows.data(), out);
}

// How many of the first lists fit into the job's room, which shrinks by their edges.
template <typename Word>
size_t CountFitting(std::span<const List<Word>> lists, Job& job) {
  if (job.room == kAnyEdges) return lists.size();
  for (size_t i = 0; i < lists.size(); ++i) {
    const size_t edges = job.spec.MostEdges(lists[i].size());
    if (edges > job.room) return i;
    job.room -= edges;
  }
  return lists.size();
}

// Out of line, so that the stack holds one strategy's tiles and not those of all.
template <typename Chooser, typename Word, typename... Arguments>
[[gnu::noinline]] absl::StatusOr<size_t> SampleTiles(Adjacency<Word>& adjacency, Job job,
                                                     const Arguments&... arguments) {
  Chooser strategy{arguments...};
  PerTile<List<Word>> lists;
  size_t done = 0;
  while (done < job.vertices.size()) {
    const size_t read = std::min(job.vertices.size() - done, lists.size());
    KHOP_RETURN_IF_ERROR(adjacency.Read(job.vertices.subspan(done, read),
                                        job.each.Part(done, read).times, lists.data()));
    const size_t size = CountFitting<Word>({lists.data(), read}, job);
    if (size == 0) break;
    const Tile<Word> tile{adjacency,
                          job.vertices.subspan(done, size),
                          job.each.Part(done, size),
                          {lists.data(), size}};
    KHOP_RETURN_IF_ERROR(strategy.Choose(tile, job.out));
    if (job.spec.with_edge_rows) AddEdgeRows(adjacency, strategy, tile, job.out);
    done += size;
    if (size < read) break;
  }
  return done;
}

template <typename Word>
absl::StatusOr<size_t> Sample(Adjacency<Word>& adjacency, const Job& job) {
  const SampleSpec& spec = job.spec;
  if (spec.fanout == kAllNeighbours) return SampleTiles<TakeAll<Word>>(adjacency, job);
  switch (spec.fanout == 0 ? Strategy::kLatest : spec.strategy) {
    case Strategy::kUniform:
      return spec.with_replacement
                 ? SampleTiles<DrawUniformWithReplacement<Word>>(adjacency, job, spec)
                 : SampleTiles<DrawUniform<Word>>(adjacency, job, spec);
    case Strategy::kWeight:
    case Strategy::kInDegree:
      return SampleTiles<DrawWeighted<Word>>(adjacency, job, spec, adjacency.edges());
    case Strategy::kTopK:
      return SampleTiles<TakeLowest<Word, HeaviestFirst<Word>>>(adjacency, job, spec);
    case Strategy::kLatest:
      return SampleTiles<TakeLatest<Word>>(adjacency, job, spec);
    case Strategy::kLabor:
      return SampleTiles<TakeLowest<Word, RandomBySource<Word>>>(adjacency, job, spec);
    case Strategy::kFromPartner:
      return SampleTiles<TakeFromPartner<Word>>(adjacency, job, spec);
  }
  std::unreachable();
}

}  // namespace

absl::StatusOr<size_t> SampleWithin(const StoredGraph& graph, const SampleSpec& spec,
                                    std::span<const Vertex> vertices, const PerVertex& each,
                                    size_t max_edges, Neighbours& out) {
  KHOP_RETURN_IF_ERROR(CheckSpec(graph.schema(), spec));
  return WithAdjacency(graph, spec.relation, [&](auto adjacency) {
    return Sample(adjacency, {spec, vertices, each, max_edges, out});
  });
}

absl::Status SampleNeighbours(const StoredGraph& graph, const SampleSpec& spec,
                              std::span<const Vertex> vertices, Neighbours& out,
                              const PerVertex& each) {
  return SampleWithin(graph, spec, vertices, each, kAnyEdges, out).status();
}

}  // namespace khop
