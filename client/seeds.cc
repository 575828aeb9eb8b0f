#include "client/seeds.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "client/user_ids.h"

namespace khop {
namespace {

absl::Status CheckType(const Schema& schema, int type) {
  if (type >= 0 && type < schema.types.size()) return absl::OkStatus();
  return Invalid("the graph has no vertex type number ", type);
}

template <typename Id>
absl::StatusOr<Seeds> OfDistinct(Router& router, int type, std::span<const Id> ids) {
  KHOP_RETURN_IF_ERROR(CheckType(router.schema(), type));
  KHOP_ASSIGN_OR_RETURN(std::vector<Vertex> vertices, FindIds(router, type, ids));
  absl::flat_hash_set<Vertex> seen(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    if (!seen.insert(vertices[i]).second) {
      return Invalid("the seed ", TextOf(ids[i]), " is listed twice");
    }
  }
  return Seeds::OfVertices(type, std::move(vertices));
}

// `rows` ascend. Batches size their buffers on the promise that seeds are distinct.
absl::StatusOr<Buffer<Vertex>> ReadMembers(Router& router, int table, std::span<const Row> rows) {
  KHOP_ASSIGN_OR_RETURN(auto members, router.Read<Vertex>(table, kVertexColumn, rows));
  if (std::ranges::adjacent_find(members, std::greater_equal()) == members.end()) return members;
  return Damaged("the table '", router.schema().tables[table].name,
                 "' lists a vertex twice or out of order; import the graph again");
}

}  // namespace

absl::StatusOr<Seeds> Seeds::OfSplit(Router& router, int type, std::string_view split,
                                     int64_t max_listed) {
  const Schema& schema = router.schema();
  KHOP_RETURN_IF_ERROR(CheckType(schema, type));
  const std::optional<int> table = schema.types[type].FindSplitTable(split);
  if (!table) {
    std::string others;
    for (const Split& other : schema.types[type].splits) absl::StrAppend(&others, " ", other.name);
    return absl::NotFoundError(
        absl::StrCat("the graph has no '", split, "' split; ",
                     others.empty() ? "import it with a `split` column" : "it has" + others));
  }
  Seeds seeds(type, schema.tables[*table].rows());
  if (seeds.size_ > max_listed) {
    seeds.split_table_ = table;
    return seeds;
  }
  std::vector<Row> rows(seeds.size_);
  for (int64_t row = 0; row < seeds.size_; ++row) rows[row] = Row{row};
  KHOP_ASSIGN_OR_RETURN(const auto members, ReadMembers(router, *table, rows));
  seeds.listed_.assign(members.begin(), members.end());
  return seeds;
}

absl::StatusOr<Seeds> Seeds::OfIds(Router& router, int type, std::span<const std::string> ids) {
  return OfDistinct(router, type, ids);
}

absl::StatusOr<Seeds> Seeds::OfIds(Router& router, int type, std::span<const UserId> ids) {
  return OfDistinct(router, type, ids);
}

Seeds Seeds::OfVertices(int type, std::vector<Vertex> vertices) {
  Seeds seeds(type, std::ssize(vertices));
  seeds.listed_ = std::move(vertices);
  return seeds;
}

Seeds Seeds::OfType(const Schema& schema, int type) {
  return {type, schema.VerticesOf(type).rows()};
}

absl::StatusOr<Seeds> Seeds::InIdOrder(Router& router) const {
  Batch all;
  KHOP_RETURN_IF_ERROR(Plant({.global_batch_size = size_, .shuffle = false}, router, all));
  const std::span<const Vertex> vertices = all.types[type_].vertices;
  std::vector<Vertex> ordered(vertices.begin(), vertices.end());
  const VertexType& stored = router.schema().types[type_];
  if (stored.text_table) return OfVertices(type_, std::move(ordered));

  KHOP_ASSIGN_OR_RETURN(const auto ids, router.Read<uint64_t>(stored.table, kIdColumn, vertices));
  constexpr uint64_t kSign = uint64_t{1} << 63;
  Buffer<hwy::K64V64> pairs(size_);
  for (int64_t i = 0; i < size_; ++i) {
    pairs[i] = {.value = static_cast<uint64_t>(vertices[i]), .key = ids[i] ^ kSign};
  }
  hwy::VQSort(pairs.data(), pairs.size(), hwy::SortAscending());
  for (int64_t i = 0; i < size_; ++i) ordered[i] = static_cast<Vertex>(pairs[i].value);
  return OfVertices(type_, std::move(ordered));
}

Seeds Seeds::Apart() && {
  apart_ = true;
  return std::move(*this);
}

absl::StatusOr<Seeds> Seeds::At(std::vector<int64_t> times) && {
  if (times.size() != size_)
    return Invalid("there are ", times.size(), " times for ", size_, " seeds");
  times_ = std::move(times);
  return std::move(*this).Apart();
}

absl::StatusOr<Seeds> Seeds::AtOwnTimes(const Schema& schema) && {
  if (!schema.VerticesOf(type_).FindColumn(kTimeColumn)) {
    return Invalid("the vertices of '", schema.types[type_].name,
                   "' have no times; give each seed one, or import them with --node-time");
  }
  at_own_times_ = true;
  return std::move(*this).Apart();
}

absl::Status Seeds::PlantTrees(Slice share, Router& router, Batch& batch) const {
  VertexSet& set = batch.types[type_];
  Trees& trees = batch.trees;
  trees.grows_apart = true;
  for (uint32_t tree = 0; const int64_t ordinal : batch.seed_ordinals) {
    trees.contexts.push_back(share.begin + tree);
    set.trees.push_back(tree++);
    if (!times_.empty()) trees.times.push_back(times_[ordinal]);
  }
  if (at_own_times_) {
    const int table = router.schema().types[type_].table;
    KHOP_ASSIGN_OR_RETURN(trees.times, router.Read<int64_t>(table, kTimeColumn, set.vertices));
  }
  return absl::OkStatus();
}

absl::Status Seeds::Plant(const Schedule& schedule, Router& router, Batch& batch) const {
  // In a split's table, as in a type's, the order of the ordinals is that of the vertices.
  const auto row_of = [this](int64_t ordinal) {
    return listed_.empty() ? Row{ordinal} : listed_[ordinal];
  };
  const Slice share = Deal(schedule, router.schema(), row_of, batch);
  Buffer<int64_t>& ordinals = batch.seed_ordinals;
  KeepSlice(share, ordinals);
  Buffer<Vertex>& vertices = batch.types[type_].vertices;
  std::ranges::transform(ordinals, vertices.extend(ordinals.size()), row_of);
  if (split_table_) {
    KHOP_ASSIGN_OR_RETURN(const auto members, ReadMembers(router, *split_table_, vertices));
    std::ranges::copy(members, vertices.begin());
  }
  return apart_ ? PlantTrees(share, router, batch) : absl::OkStatus();
}

}  // namespace khop
