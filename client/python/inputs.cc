#include "client/python/inputs.h"

namespace khop::python {
namespace {

// A stored row means nothing to the user, and would index some other edge in their own table.
class EdgesByIds final : public SeedSource {
 public:
  explicit EdgesByIds(EdgeSeeds edges) : edges_(std::move(edges)) {}

  int64_t size() const override { return edges_.size(); }
  bool has_times() const override { return edges_.has_times(); }

  absl::Status Plant(const Schedule& schedule, Router& router, Batch& batch) const override {
    KHOP_RETURN_IF_ERROR(edges_.Plant(schedule, router, batch));
    const int table = router.schema().relations[edges_.relation()].table;
    const std::span<const Row> rows = ValuesOf<Row>(std::as_bytes(std::span(batch.seed_ordinals)));
    KHOP_ASSIGN_OR_RETURN(auto stored, router.Read<std::byte>(table, kIdColumn, rows));
    const Array ids = ArrayOf(kIdColumn, router.schema(),
                              router.schema().tables[table].GetColumn(kIdColumn), stored);
    std::copy_n(ids.values<int64_t>(), ids.rows, batch.seed_ordinals.begin());
    return absl::OkStatus();
  }

 private:
  EdgeSeeds edges_;
};

template <typename Kind>
Inputs Share(Kind seeds) {
  return {std::make_shared<const Kind>(std::move(seeds))};
}

std::vector<int64_t> TimesOf(const Separation& separation) {
  if (!separation.times) return {};
  return {separation.times->data(), separation.times->data() + separation.times->size()};
}

absl::StatusOr<Seeds> Separate(const Schema& schema, Seeds seeds, const Separation& separation) {
  if (separation.times) return std::move(seeds).At(TimesOf(separation));
  if (separation.at_own_times) return std::move(seeds).AtOwnTimes(schema);
  if (separation.disjoint) return std::move(seeds).Apart();
  return seeds;
}

absl::StatusOr<Seeds> SeedsOf(Router& router, int type, const Ids& ids, bool may_repeat) {
  if (!may_repeat) return WithIds(ids, [&](auto each) { return Seeds::OfIds(router, type, each); });
  KHOP_ASSIGN_OR_RETURN(std::vector<Vertex> vertices, VerticesOf(router, type, ids));
  return Seeds::OfVertices(type, std::move(vertices));
}

}  // namespace

absl::StatusOr<Seeds> MembersOf(Router& router, int type, const std::optional<std::string>& split,
                                bool in_id_order) {
  KHOP_ASSIGN_OR_RETURN(Seeds seeds, split ? Seeds::OfSplit(router, type, *split)
                                           : Seeds::OfType(router.schema(), type));
  if (in_id_order) return seeds.InIdOrder(router);
  return seeds;
}

Inputs Inputs::OfIds(const Graph& graph, int type, const Ids& ids, const Separation& separation) {
  return Share(graph.Ask([&](Router& router) -> absl::StatusOr<Seeds> {
    KHOP_ASSIGN_OR_RETURN(Seeds seeds,
                          SeedsOf(router, type, ids, separation.disjoint || separation.is_timed()));
    return Separate(router.schema(), std::move(seeds), separation);
  }));
}

Inputs Inputs::OfSplit(const Graph& graph, int type, const std::optional<std::string>& split,
                       bool in_id_order, const Separation& separation) {
  return Share(graph.Ask([&](Router& router) -> absl::StatusOr<Seeds> {
    KHOP_ASSIGN_OR_RETURN(Seeds seeds, MembersOf(router, type, split, in_id_order));
    return Separate(router.schema(), std::move(seeds), separation);
  }));
}

Inputs Inputs::OfEdges(const Graph& graph, int relation,
                       const std::optional<std::pair<Ids, Ids>>& pairs,
                       const NegativeOptions& negatives, bool drop_targets,
                       const Separation& separation) {
  const Schema& schema = graph.client()->schema();
  const Relation& stored = schema.relations.at(relation);
  const LinkOptions options{.negatives = negatives,
                            .drop_targets = drop_targets,
                            .apart = separation.disjoint,
                            .times = TimesOf(separation),
                            .at_own_times = separation.at_own_times};
  if (!pairs) {
    EdgeSeeds edges = ValueOf(EdgeSeeds::OfRelation(schema, relation, options));
    if (!schema.tables[stored.table].FindColumn(kIdColumn)) return Share(std::move(edges));
    return Share(EdgesByIds(std::move(edges)));
  }
  return Share(graph.Ask([&](Router& router) -> absl::StatusOr<EdgeSeeds> {
    KHOP_ASSIGN_OR_RETURN(auto sources, VerticesOf(router, stored.source_type, pairs->first));
    KHOP_ASSIGN_OR_RETURN(auto targets, VerticesOf(router, stored.destination_type, pairs->second));
    return EdgeSeeds::OfPairs(schema, relation, std::move(sources), std::move(targets), options);
  }));
}

}  // namespace khop::python
