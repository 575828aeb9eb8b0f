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

absl::Status Seeds::Plant(const Schedule& schedule, Router& router, Batch& batch) const {
  // In a split's table, as in a type's, the order of the ordinals is that of the vertices.
  const auto row_of = [this](int64_t ordinal) {
    return listed_.empty() ? Row{ordinal} : listed_[ordinal];
  };
  Buffer<int64_t>& ordinals = batch.seed_ordinals;
  schedule.GlobalBatch(size_, batch.id.epoch, batch.id.step, ordinals);
  // Sorted, the slice of rank r lies mostly in shard r.
  if (schedule.shuffle) std::ranges::sort(ordinals, {}, row_of);
  batch.global_size = std::ssize(ordinals);
  const Slice share = schedule.ShareOf(batch.global_size);
  std::shift_left(ordinals.begin(), ordinals.end(), share.begin);
  ordinals.resize(share.end - share.begin);

  batch.types.resize(router.schema().types.size());
  for (VertexSet& type : batch.types) type.vertices.clear();
  Buffer<Vertex>& vertices = batch.types[type_].vertices;
  std::ranges::transform(ordinals, vertices.extend(ordinals.size()), row_of);
  if (split_table_) {
    KHOP_ASSIGN_OR_RETURN(const auto members, ReadMembers(router, *split_table_, vertices));
    std::ranges::copy(members, vertices.begin());
  }
  return absl::OkStatus();
}

}  // namespace khop
