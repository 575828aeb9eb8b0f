#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "graph/ids.h"

// A stored graph is a set of tables whose rows are dealt out to the same chunks:
//
//   table        a row is        columns
//   vertices     a vertex        id, features, label, ..., and per relation ends:NAME and
//   degree:NAME edges        an edge         source, weight, time, features a split      a member
//   vertex id index     a user's id     id, vertex
//
// The edges 1>0, 2>0, 0>1, 0>2, 2>2 and 1>3, with two vertices in a chunk, are stored as
//
//   chunk 0: ends = [2, 3]  source = [1, 2, 0]      chunk 1: ends = [2, 3]  source = [0, 2, 1]
namespace khop {

inline constexpr std::string_view kIdColumn = "id";
inline constexpr std::string_view kFeaturesColumn = "features";
inline constexpr std::string_view kLabelColumn = "label";
inline constexpr std::string_view kTargetsColumn = "targets";
inline constexpr std::string_view kWeightColumn = "weight";
inline constexpr std::string_view kTimeColumn = "time";
inline constexpr std::string_view kTextPlaceColumn = "text_place";
inline constexpr std::string_view kTextColumn = "text";
inline constexpr std::string_view kSourceColumn = "source";
inline constexpr std::string_view kVertexColumn = "vertex";
// Of edges: the running sum along each destination's list, as the bits of a float64.
inline constexpr std::string_view kWeightSumColumn = "weight_sum";
inline constexpr std::string_view kDegreeSumColumn = "degree_sum";
// Of edges whose sources have times: the later of the edge's time and its source's.
inline constexpr std::string_view kVisibleFromColumn = "visible_from";
// Of vertices: an `Alias` each.
inline constexpr std::string_view kWeightAliasColumn = "weight_alias";
inline constexpr std::string_view kTrainSplit = "train";
inline constexpr std::string_view kValidationSplit = "val";
inline constexpr std::string_view kTestSplit = "test";
inline constexpr int32_t kNoLabel = -1;
// Times are nanoseconds since 1970. A vertex may have none.
inline constexpr int64_t kNoTime = std::numeric_limits<int64_t>::min();

// Walker's alias method. To draw by weight, draw a vertex uniformly and keep it with the chance
// `threshold / kAlways`, or else take `other`.
struct Alias {
  static constexpr int64_t kAlways = int64_t{1} << 62;

  int64_t threshold = kAlways;
  Vertex other{};
};

// Which of a vertex's edges lead to its neighbours.
enum class Direction : uint8_t { kIncoming, kOutgoing };

// The values are those of the manifest.
enum class Dtype : uint8_t { kInt32 = 1, kUint32, kInt64, kFloat32, kFloat16, kBFloat16 };

inline constexpr std::array kFeatureTypes = {Dtype::kFloat32, Dtype::kFloat16, Dtype::kBFloat16};

size_t SizeOf(Dtype type);
std::string_view NameOf(Dtype type);

struct Column {
  std::string name;
  Dtype type = Dtype::kInt64;
  int64_t width = 1;

  size_t row_bytes() const { return SizeOf(type) * width; }
};

// The chunks [begin, end).
struct ChunkRange {
  int begin = 0;
  int end = 0;

  bool Contains(int chunk) const { return begin <= chunk && chunk < end; }
  bool Contains(ChunkRange other) const { return begin <= other.begin && other.end <= end; }
};

// Shard `index` of `count`.
struct ShardSpec {
  int index = 0;
  int count = 1;

  // Reads "I/N".
  static absl::StatusOr<ShardSpec> Parse(std::string_view text);
  bool operator==(const ShardSpec&) const = default;
  std::string ToString() const;
};

struct Table {
  std::string name;
  // Chunk c holds the rows [bounds[c], bounds[c + 1]).
  std::vector<int64_t> bounds;
  std::vector<Column> columns;

  int64_t rows() const { return bounds.back(); }
  int64_t RowsIn(ChunkRange chunks) const { return bounds[chunks.end] - bounds[chunks.begin]; }
  int64_t RowsIn(int chunk) const { return bounds[chunk + 1] - bounds[chunk]; }
  // -1 or the number of chunks for a row outside the table.
  int ChunkOf(Row row) const;
  std::optional<int> FindColumn(std::string_view column) const;
  // These two are for a column that is known to exist.
  int ColumnIndex(std::string_view column) const;
  const Column& GetColumn(std::string_view column) const { return columns[ColumnIndex(column)]; }
};

struct Split {
  std::string name;
  int table = 0;
};

// What a run of a vertex's features was made from.
struct FeatureName {
  // The values are those of the manifest.
  enum class Kind : uint8_t { kNumbers, kCategory, kIsMissing };

  // In lower case.
  std::string column;
  Kind kind = Kind::kNumbers;
  std::string category;
  int64_t width = 1;

  auto operator<=>(const FeatureName&) const = default;
  // "age", "channel=web" or "age is missing"
  std::string ToString() const;
};

struct VertexType {
  std::string name;
  int table = 0;
  int id_index_table = 0;
  std::vector<Split> splits;
  // What the user calls each value of the label column, or each indicator among the targets.
  std::vector<std::string> classes;
  // If the ids are text, the table that holds them, in place of the id column.
  std::optional<int> text_table;
  // Distinct, and in the order of the features. Empty if the input did not name them all.
  std::vector<FeatureName> feature_names;
  // Whether one label a vertex makes an array of N x 1 rather than N.
  bool labels_as_column = false;
  // One is negative or not finite, or all are 0, so there is no alias column.
  bool has_unfit_weights = false;

  std::optional<int> FindSplitTable(std::string_view split) const;
};

struct Relation {
  std::string name;
  int source_type = 0;
  int destination_type = 0;
  int table = 0;
  // The stored relation with the same edges turned round, which is itself if it is undirected.
  std::optional<int> reverse;
  // One is negative or not finite, so there are no sums of them.
  bool has_unfit_weights = false;

  // The type whose vertices are sampled, and that of the neighbours that they get.
  int NearType(Direction direction) const {
    return direction == Direction::kIncoming ? destination_type : source_type;
  }
  int FarType(Direction direction) const {
    return direction == Direction::kIncoming ? source_type : destination_type;
  }
  // Where each destination's incoming edges end among those of its chunk.
  std::string EndsColumn() const { return "ends:" + name; }
  // Each destination's incoming edges, not counting self-loops.
  std::string DegreeColumn() const { return "degree:" + name; }
};

struct Schema {
  std::vector<Table> tables;
  std::vector<VertexType> types;
  std::vector<Relation> relations;
  std::vector<uint64_t> chunk_digests;
  std::string fingerprint;
  // Reverses that only hold the outgoing edges of a relation, and that users do not see.
  std::vector<Relation> outgoing;
  // Nanoseconds in the unit of the user's times. 0 if that is unknown, or differs between tables.
  int64_t time_unit = 0;
  bool has_fractional_times = false;

  // The relations and then `outgoing`, numbered on.
  int stored_relations() const { return static_cast<int>(relations.size() + outgoing.size()); }
  const Relation& StoredRelation(int index) const {
    return index < relations.size() ? relations[index] : outgoing[index - relations.size()];
  }
  // The stored relation whose incoming edges are those of `relation` in that direction.
  absl::StatusOr<int> Along(int relation, Direction direction) const;
  absl::StatusOr<int> FindRelation(std::string_view name) const;

  int chunks() const { return static_cast<int>(chunk_digests.size()); }
  ChunkRange all_chunks() const { return {0, chunks()}; }
  const Table& VerticesOf(int type) const { return tables[types[type].table]; }
  // Whether a relation's sources, ends and degrees are stored in 32 bits rather than 64.
  bool IsNarrow(const Relation& relation) const {
    return tables[relation.table].GetColumn(kSourceColumn).type == Dtype::kUint32;
  }
  // Members of the splits of that name, over all types.
  int64_t SplitSize(std::string_view split, ChunkRange range) const;

  absl::StatusOr<ChunkRange> ChunksOf(ShardSpec shard) const;
};

// The chunk whose share of the id index holds `id`.
int IndexChunkOf(UserId id, int chunks);

}  // namespace khop
