// The three kernels of a batch, on a uniformly random graph that is far larger than the cache.
#include <benchmark/benchmark.h>

#include <algorithm>

#include "base/random.h"
#include "ingest/store.h"
#include "sampler/gather.h"
#include "sampler/neighbours.h"
#include "sampler/relabeller.h"

namespace khop {
namespace {

constexpr int64_t kVertices = 1 << 20;
constexpr int64_t kDegree = 32;
constexpr int64_t kWidth = 100;

std::shared_ptr<const StoredGraph> MakeGraph() {
  InputGraph input;
  InputVertices& vertices = input.types.emplace_back();
  InputEdges& edges = input.relations.emplace_back();
  RandomStream random(0);
  for (InputRow row = 0; row < kVertices; ++row) {
    vertices.ids.push_back(UserId{row});
    std::fill_n(edges.destinations.extend(kDegree), kDegree, row);
    std::generate_n(edges.sources.extend(kDegree), kDegree,
                    [&] { return random.Below(kVertices); });
  }
  vertices.attributes.features = {kWidth, Array<float>(kVertices * kWidth, 1)};
  const auto folder =
      ScratchFolder::Create(std::filesystem::temp_directory_path() / "khop-").value();
  StoreGraph(std::move(input), {.out = folder.path()}).value();
  return StoredGraph::Open(folder.path()).value();
}

const StoredGraph& Graph() {
  static const auto kGraph = MakeGraph();
  return *kGraph;
}

// About `count` distinct vertices, ascending, and others for each key.
Buffer<Vertex> Frontier(int64_t count, uint64_t key) {
  Buffer<Vertex> vertices;
  RandomStream random(key);
  for (int64_t i = 0; i < count; ++i)
    vertices.push_back(static_cast<Vertex>(random.Below(kVertices)));
  std::ranges::sort(vertices);
  vertices.resize(std::ranges::unique(vertices).begin() - vertices.begin());
  return vertices;
}

// Times `run`, which returns a status, on frontiers of the argument's size, taken in turn.
template <typename Run>
void OverFrontiers(benchmark::State& state, const Run& run) {
  std::vector<Buffer<Vertex>> frontiers(16);
  for (size_t i = 0; i < frontiers.size(); ++i) frontiers[i] = Frontier(state.range(0), i);
  const StoredGraph& graph = Graph();
  int64_t vertices = 0;
  for (size_t turn = 0; state.KeepRunning(); ++turn) {
    const Buffer<Vertex>& frontier = frontiers[turn % frontiers.size()];
    const absl::Status status = run(graph, frontier);
    if (!status.ok()) state.SkipWithError(status.ToString());
    vertices += std::ssize(frontier);
  }
  state.SetItemsProcessed(vertices);
}

void Sample(benchmark::State& state) {
  Neighbours out;
  SampleSpec spec{.fanout = state.range(1)};
  OverFrontiers(state, [&](const StoredGraph& graph, std::span<const Vertex> frontier) {
    out.clear();
    ++spec.key;
    return SampleNeighbours(graph, spec, frontier, out);
  });
}
BENCHMARK(Sample)->ArgsProduct({{16, 1 << 17}, {5, 25, kAllNeighbours}});

void Gather(benchmark::State& state) {
  Buffer<std::byte> out(state.range(0) * kWidth * sizeof(float), {});
  OverFrontiers(state, [&](const StoredGraph& graph, std::span<const Vertex> frontier) {
    const int column = graph.schema().VerticesOf(0).ColumnIndex(kFeaturesColumn);
    return GatherRows(graph, {graph.schema().types[0].table, column}, frontier, out.data());
  });
}
BENCHMARK(Gather)->Arg(1 << 10)->Arg(1 << 18);

// The second argument is the size of the vertices' type, which chooses bitmaps or sorting.
void Relabel(benchmark::State& state) {
  Buffer<Vertex> sampled(state.range(0));
  RandomStream random(0);
  for (Vertex& vertex : sampled) vertex = static_cast<Vertex>(random.Below(state.range(1)));
  Buffer<Position> positions(sampled.size());
  const Relabeller::Piece piece{sampled, positions.data()};
  Relabeller relabeller;
  Buffer<Vertex> batch;
  while (state.KeepRunning()) {
    batch.clear();
    benchmark::DoNotOptimize(relabeller.Relabel(state.range(1), {&piece, 1}, batch));
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}
BENCHMARK(Relabel)->ArgsProduct({{1 << 10, 1 << 19}, {kVertices, int64_t{1} << 32}});

}  // namespace
}  // namespace khop
