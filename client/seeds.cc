#include "client/seeds.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "client/user_ids.h"

namespace khop {
namespace {

absl::Status CheckType(const Schema& schema, int type) {
  if (type >= 0 && type < schema.types.size()) return absl::OkStatus();
  return Invalid("the graph has no vertex type number ", type);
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
  KHOP_ASSIGN_OR_RETURN(const auto members, router.Read<Vertex>(*table, kVertexColumn, rows));
  seeds.listed_.assign(members.begin(), members.end());
  return seeds;
}

absl::StatusOr<Seeds> Seeds::OfIds(Router& router, int type, std::span<const std::string> ids) {
  KHOP_RETURN_IF_ERROR(CheckType(router.schema(), type));
  Seeds seeds(type, std::ssize(ids));
  KHOP_ASSIGN_OR_RETURN(seeds.listed_, FindIds(router, type, ids));
  absl::flat_hash_set<Vertex> seen;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (!seen.insert(seeds.listed_[i]).second)
      return Invalid("the seed ", ids[i], " is listed twice");
  }
  return seeds;
}

absl::StatusOr<Seeds> Seeds::OfIds(Router& router, int type, std::span<const UserId> ids) {
  std::vector<std::string> texts;
  for (const UserId id : ids) texts.push_back(absl::StrCat(Number(id)));
  return OfIds(router, type, texts);
}

Seeds Seeds::OfVertices(int type, std::vector<Vertex> vertices) {
  Seeds seeds(type, std::ssize(vertices));
  seeds.listed_ = std::move(vertices);
  return seeds;
}

Seeds Seeds::OfType(const Schema& schema, int type) {
  return {type, schema.VerticesOf(type).rows()};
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
    KHOP_ASSIGN_OR_RETURN(const auto members,
                          router.Read<Vertex>(*split_table_, kVertexColumn, vertices));
    std::ranges::copy(members, vertices.begin());
  }
  return absl::OkStatus();
}

}  // namespace khop
