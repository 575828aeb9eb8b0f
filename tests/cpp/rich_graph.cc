#include "tests/cpp/rich_graph.h"

#include <random>

namespace khop {
namespace {

std::shared_ptr<const Client> StoreAndOpen(const RichGraph& graph, const StoreOptions& options) {
  graph.Store(options);
  return Must(Client::Open({.graph = options.out}));
}

}  // namespace

RichGraph RichGraph::Random(uint64_t seed, int max_size) {
  const ModelGraph shape = ModelGraph::Random(seed, 2, max_size);
  std::mt19937_64 random(seed);
  const auto time = [&] { return static_cast<int64_t>(random() % 40) - 10; };
  const auto weight = [&] { return static_cast<float>(random() % 8) / 4; };
  RichGraph graph;
  for (const int size : shape.sizes) {
    Type& type = graph.types.emplace_back(size);
    std::generate_n(std::back_inserter(type.weights), size, weight);
  }
  std::generate_n(std::back_inserter(graph.types[1].times), shape.sizes[1], time);
  for (const int index : {0, 2, 1}) {
    const auto& [source_type, destination_type, pairs] = shape.relations[index];
    Edges& edges = graph.relations.emplace_back(source_type, destination_type);
    for (const auto& [source, destination] : pairs) {
      edges.list.push_back({source, destination, weight(), time()});
    }
  }
  graph.relations[2].has_times = false;
  return graph;
}

void RichGraph::Store(const StoreOptions& options) const {
  InputGraph input;
  for (const Type& type : types) {
    InputVertices& vertices = input.types.emplace_back(absl::StrCat("type", input.types.size()));
    for (int row = 0; row < type.size; ++row) vertices.ids.push_back(UserId{row});
    vertices.attributes.weights.append(type.weights);
    vertices.attributes.times.append(type.times);
  }
  for (const Edges& edges : relations) {
    InputEdges& relation =
        input.relations.emplace_back(absl::StrCat("relation", input.relations.size()),
                                     edges.source_type, edges.destination_type);
    const auto attributes = std::make_shared<Attributes>();
    for (const Edge& edge : edges.list) {
      relation.sources.push_back(edge.source);
      relation.destinations.push_back(edge.destination);
      attributes->weights.push_back(edge.weight);
      if (edges.has_times) attributes->times.push_back(edge.time);
    }
    relation.attributes = attributes;
    relation.with_outgoing = edges.has_outgoing;
    relation.with_ids = relation.with_neighbour_degrees = true;
  }
  Must(StoreGraph(std::move(input), options));
}

RichFixture::RichFixture(RichGraph graph, bool wide_edges)
    : model(std::move(graph)),
      router_(StoreAndOpen(model, {.out = folder_.path(), .wide_edges = wide_edges})) {}

std::vector<Vertex> RichFixture::Find(int type, const std::vector<int64_t>& ids) {
  return Must(router_.Find(type, ValuesOf<UserId>(std::as_bytes(std::span(ids)))));
}

std::vector<int64_t> RichFixture::IdsOf(int type, std::span<const Vertex> vertices) {
  const auto ids = Must(router_.Read<int64_t>(schema().types[type].table, kIdColumn, vertices));
  return {ids.begin(), ids.end()};
}

std::span<const int64_t> RichFixture::EdgeIdsOf(const EdgeSet& edges, size_t destination) {
  return ValuesOf<int64_t>(edges.columns.front())
      .subspan(edges.offsets[destination], edges.SourcesOf(destination).size());
}

}  // namespace khop
