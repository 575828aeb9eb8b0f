#include "tests/cpp/support.h"

#include <random>

#include "tests/cpp/batch_bytes.h"

namespace khop {

ScratchFolder NewFolder() {
  return Must(ScratchFolder::Create(Path(testing::TempDir()) / "khop-"));
}

ModelGraph ModelGraph::Random(uint64_t seed, int types, int max_size) {
  std::mt19937_64 random(seed);
  ModelGraph graph;
  for (int type = 0; type < types; ++type) {
    graph.sizes.push_back(max_size / 2 + static_cast<int>(random() % (max_size / 2)));
  }
  // A product of two draws makes the low rows hubs and leaves high ones isolated.
  const auto skewed = [&](int type) {
    const uint64_t size = graph.sizes[type];
    const uint64_t first = random() % size;
    return static_cast<InputRow>(first * (random() % size) / size);
  };
  for (int relation = 0; relation < 2 * types - 1; ++relation) {
    Edges& edges = graph.relations.emplace_back(relation % types, relation / 2);
    const int count = 6 * graph.sizes[edges.destination_type];
    for (int i = 0; i < count; ++i) {
      const InputRow source = skewed(edges.source_type);
      edges.pairs.emplace_back(source, skewed(edges.destination_type));
    }
  }
  return graph;
}

Schema ModelGraph::Store(const StoreOptions& options, bool undirected) const {
  InputGraph input;
  for (int type = 0; type < sizes.size(); ++type) {
    InputVertices& vertices = input.types.emplace_back(absl::StrCat("type", type));
    vertices.attributes.features.width = kFeatureWidth;
    Array<float>& features = vertices.attributes.features.values;
    for (InputRow row = 0; row < sizes[type]; ++row) {
      vertices.ids.push_back(IdOf(row));
      vertices.splits.push_back(row % 3 == 0 ? SplitIndex{0} : kNoSplit);
      for (int i = 0; i < kFeatureWidth; ++i) features.push_back(FeatureOf(type, row, i));
    }
  }
  for (const Edges& edges : relations) {
    InputEdges& out =
        input.relations.emplace_back(absl::StrCat("relation", input.relations.size()),
                                     edges.source_type, edges.destination_type, undirected);
    for (const auto& [source, destination] : edges.pairs) {
      out.sources.push_back(source);
      out.destinations.push_back(destination);
    }
  }
  return Must(StoreGraph(std::move(input), options)).schema;
}

LocalCluster::LocalCluster(Path graph_path, int shards) : graph(std::move(graph_path)) {
  for (int shard = 0; shard < shards; ++shard) servers.push_back(Serve({shard, shards}));
}

std::unique_ptr<ShardServer> LocalCluster::Serve(ShardSpec shard) const {
  return Must(ShardServer::Start({.graph = graph, .shard = shard, .tracker = tracker.path()}));
}

Source LocalCluster::Remote(Seconds timeout) const {
  return {.tracker = tracker.path(),
          .local_shards = Must(LocalShards::Parse("none")),
          .cache_bytes = 0,
          .wait = {.timeout = timeout}};
}

std::unique_ptr<Loader> TrainLoader(const std::shared_ptr<const Client>& client,
                                    const LoaderOptions& options) {
  Router router(client);
  return Must(Loader::Create(client, Must(Seeds::OfSplit(router, 0, kTrainSplit)), options));
}

std::vector<std::string> Drain(Loader& loader) {
  std::vector<std::string> batches;
  while (const auto batch = Must(loader.Next())) batches.push_back(BytesOf(*batch));
  return batches;
}

}  // namespace khop
