#include "client/aggregate.h"

#include <hwy/contrib/sort/vqsort.h>

#include "client/edge_blocks.h"
#include "client/plan.h"

namespace khop {
namespace {

// Vertices are taken in ascending order, so many at a time. Those that lie close together share
// neighbours, whose features are then still in the cache.
constexpr int kSortedBits = 20;
constexpr size_t kSortedAtOnce = size_t{1} << kSortedBits;
// Of the parts that shards send for one block.
constexpr size_t kMaxPartBytes = size_t{64} << 20;
constexpr size_t kMaxValues = size_t{1} << 40;

absl::StatusOr<SampleSpec> SpecOf(const Schema& schema, const AggregateOptions& options,
                                  bool has_times) {
  KHOP_RETURN_IF_ERROR(schema.Along(options.relation, options.direction).status());
  Plan plan{.fanouts = {options.fanout},
            .strategy = options.strategy,
            .with_replacement = options.with_replacement,
            .direction = options.direction};
  const int type = schema.relations[options.relation].NearType(options.direction);
  KHOP_RETURN_IF_ERROR(plan.FollowPath(schema, type, {&options.relation, 1}));
  KHOP_RETURN_IF_ERROR(CheckPlan(schema, plan));
  if (has_times) KHOP_RETURN_IF_ERROR(CheckTimedPlan(schema, plan));
  return SpecOf(schema, plan, {.seed = options.seed}, 0, options.relation);
}

class Aggregation {
 public:
  Aggregation(Router& router, const SampleSpec& spec, const ReduceSpec& reduce, Aggregates& out)
      : router_(router), spec_(spec), reduce_(reduce), out_(out) {}

  // Of the positions in `run`.
  absl::Status Add(std::span<const Vertex> vertices, std::span<const int64_t> times, RowRun run) {
    Sort(vertices, run);
    times_.resize(times.empty() ? 0 : run.size);
    for (size_t i = 0; i < times_.size(); ++i) times_[i] = times[positions_[i]];
    const size_t part_bytes = router_.client().routes().size() * out_.width * sizeof(double);
    return ForEachBlock(router_, spec_, vertices_, kMaxPartBytes / part_bytes,
                        [&](RowRun block) { return AddBlock(block); });
  }

 private:
  void Sort(std::span<const Vertex> vertices, RowRun run) {
    Buffer<uint64_t> keys(run.size);
    for (size_t i = 0; i < run.size; ++i) {
      keys[i] = static_cast<uint64_t>(vertices[run.begin + i]) << kSortedBits | i;
    }
    hwy::VQSort(keys.data(), keys.size(), hwy::SortAscending());
    positions_.resize(run.size);
    vertices_.resize(run.size);
    for (size_t i = 0; i < run.size; ++i) {
      positions_[i] = static_cast<int64_t>(run.begin + keys[i] % kSortedAtOnce);
      vertices_[i] = vertices[positions_[i]];
    }
  }

  absl::Status AddBlock(RowRun block) {
    SampleQuery query{.spec = spec_,
                      .vertices = std::span(vertices_).subspan(block.begin, block.size),
                      .offsets = &offsets_};
    if (!times_.empty()) query.each = PerVertex{positions_, times_}.Part(block.begin, block.size);
    KHOP_RETURN_IF_ERROR(router_.Sample({&query, 1}));
    sizes_.resize(block.size);
    results_.resize(block.size);
    for (size_t i = 0; i < block.size; ++i) {
      const int64_t position = positions_[block.begin + i];
      out_.counts[position] = sizes_[i] = offsets_[i + 1] - offsets_[i];
      results_[i] = reinterpret_cast<std::byte*>(&out_.values[position * out_.width]);
    }
    return router_.Reduce(
        {reduce_.column, reduce_.reduction, {sizes_, query.Joined(neighbours_), results_}});
  }

  Router& router_;
  SampleSpec spec_;
  ReduceSpec reduce_;
  Aggregates& out_;
  // In the sorted order.
  Buffer<int64_t> positions_;
  Buffer<Vertex> vertices_;
  Buffer<int64_t> times_;
  // Of a block.
  Buffer<int64_t> offsets_;
  Buffer<int64_t> sizes_;
  Buffer<Vertex> neighbours_;
  Buffer<std::byte*> results_;
};

}  // namespace

absl::StatusOr<Aggregates> Aggregate(Router& router, const AggregateOptions& options,
                                     std::span<const Vertex> vertices,
                                     std::span<const int64_t> times) {
  const Schema& schema = router.schema();
  if (!times.empty() && times.size() != vertices.size()) {
    return Invalid("there are ", times.size(), " times for ", vertices.size(), " vertices");
  }
  KHOP_ASSIGN_OR_RETURN(const SampleSpec spec, SpecOf(schema, options, !times.empty()));
  const VertexType& type = schema.types[schema.StoredRelation(spec.relation).source_type];
  const std::optional<int> features = schema.tables[type.table].FindColumn(kFeaturesColumn);
  if (!features) {
    return Invalid("the neighbours are of the type '", type.name,
                   "', which has no features to aggregate; import it with some");
  }
  const ReduceSpec reduce{{type.table, *features}, options.reduction};
  KHOP_ASSIGN_OR_RETURN(const size_t width, WidthOf(schema, reduce));
  if (vertices.size() > kMaxValues / width) {
    return Invalid("cannot aggregate ", vertices.size(), " rows of ", width,
                   " at once; split them");
  }
  Aggregates out{width, Buffer<float>(vertices.size() * width), Buffer<int64_t>(vertices.size())};
  Aggregation aggregation(router, spec, reduce, out);
  for (size_t done = 0; done < vertices.size(); done += kSortedAtOnce) {
    const RowRun run{done, std::min(kSortedAtOnce, vertices.size() - done)};
    KHOP_RETURN_IF_ERROR(aggregation.Add(vertices, times, run));
  }
  return out;
}

}  // namespace khop
