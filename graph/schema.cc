#include "graph/schema.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/random.h"

namespace khop {

size_t SizeOf(Dtype type) {
  if (type == Dtype::kFloat16 || type == Dtype::kBFloat16) return 2;
  return type == Dtype::kInt64 ? 8 : 4;
}

std::string_view NameOf(Dtype type) {
  switch (type) {
    case Dtype::kInt32:
      return "int32";
    case Dtype::kUint32:
      return "uint32";
    case Dtype::kInt64:
      return "int64";
    case Dtype::kFloat32:
      return "float32";
    case Dtype::kFloat16:
      return "float16";
    case Dtype::kBFloat16:
      return "bfloat16";
  }
  return "unknown";
}

absl::StatusOr<ShardSpec> ShardSpec::Parse(std::string_view text) {
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(text, absl::MaxSplits('/', 1));
  ShardSpec shard;
  if (!absl::SimpleAtoi(parts.first, &shard.index) ||
      !absl::SimpleAtoi(parts.second, &shard.count) || shard.index < 0 ||
      shard.index >= shard.count) {
    return Invalid("'", text, "' is not I/N with I from 0 to N-1, as in 0/2 and 1/2");
  }
  return shard;
}

std::string ShardSpec::ToString() const { return absl::StrCat(index, "/", count); }

int Table::ChunkOf(Row row) const {
  return static_cast<int>(std::ranges::upper_bound(bounds, Number(row)) - bounds.begin()) - 1;
}

std::optional<int> Table::FindColumn(std::string_view column) const {
  const int index = ColumnIndex(column);
  return index < columns.size() ? std::optional(index) : std::nullopt;
}

int Table::ColumnIndex(std::string_view column) const {
  return static_cast<int>(std::ranges::find(columns, column, &Column::name) - columns.begin());
}

std::string FeatureName::ToString() const {
  if (kind == Kind::kCategory) return absl::StrCat(column, "=", category);
  return absl::StrCat(column, kind == Kind::kIsMissing ? " is missing" : "");
}

std::optional<int> VertexType::FindSplitTable(std::string_view split) const {
  const auto found = std::ranges::find(splits, split, &Split::name);
  if (found == splits.end()) return std::nullopt;
  return found->table;
}

absl::StatusOr<int> Schema::Along(int relation, Direction direction) const {
  if (relation < 0 || relation >= relations.size()) {
    return Invalid("the graph has no relation number ", relation);
  }
  if (direction == Direction::kIncoming) return relation;
  if (const std::optional<int> reverse = relations[relation].reverse) return *reverse;
  return Invalid("the relation '", relations[relation].name,
                 "' holds only incoming edges; import it with --outgoing");
}

absl::StatusOr<int> Schema::FindRelation(std::string_view name) const {
  const auto found = std::ranges::find(relations, name, &Relation::name);
  if (found != relations.end()) return found - relations.begin();
  std::string others;
  for (const Relation& other : relations) absl::StrAppend(&others, " ", other.name);
  return absl::NotFoundError(
      absl::StrCat("the graph has no relation '", name, "'; it has", others));
}

int64_t Schema::SplitSize(std::string_view split, ChunkRange range) const {
  int64_t size = 0;
  for (const VertexType& type : types) {
    if (const auto table = type.FindSplitTable(split)) size += tables[*table].RowsIn(range);
  }
  return size;
}

absl::StatusOr<ChunkRange> Schema::ChunksOf(ShardSpec shard) const {
  if (shard.count > chunks()) {
    return Invalid("this graph has ", chunks(), " chunks, too few for ", shard.count,
                   " shards; use at most ", chunks(), " servers");
  }
  return ChunkRange{shard.index * chunks() / shard.count,
                    (shard.index + 1) * chunks() / shard.count};
}

int IndexChunkOf(UserId id, int chunks) {
  return static_cast<int>(ScaleBelow(Derive(0, id), chunks));
}

}  // namespace khop
