#include "client/value_checks.h"

#include <algorithm>
#include <cstring>

#include "base/cpu.h"
#include "graph/text_ids.h"
#include "sampler/gather.h"

namespace khop {
namespace {

// One of the differences is negative for a row outside. Without a branch, the loop is vectorised.
KHOP_PER_CPU uint64_t JoinDifferences(std::span<const Row> rows, uint64_t first, uint64_t last) {
  uint64_t joined = 0;
  for (const Row each : rows) {
    const auto row = static_cast<uint64_t>(each);
    joined |= row | (row - first) | (last - row);
  }
  return joined;
}

template <typename Value, typename Predicate>
bool AllOf(const GatherTarget& target, std::span<const RowRun> runs, Predicate is_sound) {
  for (const RowRun run : runs) {
    for (size_t i = run.begin; i < run.begin + run.size; ++i) {
      Value value;
      std::memcpy(&value, target.values + i * sizeof(Value), sizeof(Value));
      if (!is_sound(value)) return false;
    }
  }
  return true;
}

bool IsSoundFor(const VertexType& type, const GatherTask& task, const GatherTarget& target) {
  const std::vector<Table>& tables = task.schema->tables;
  const std::string& name = tables[task.table].columns[target.column].name;
  if (task.table == type.table && name == kLabelColumn && !type.classes.empty()) {
    return AllOf<int32_t>(target, task.rows.runs, [&](int32_t label) {
      return label >= kNoLabel && label < std::ssize(type.classes);
    });
  }
  if (task.table == type.table && name == kTextPlaceColumn && type.text_table) {
    return AllOf<TextPlace>(target, task.rows.runs, [&](TextPlace place) {
      return place.bytes() <= kMaxIdBytes &&
             Number(place.first()) + WordsFor(place.bytes()) <= tables[*type.text_table].rows();
    });
  }
  if (name == kVertexColumn && std::ranges::contains(type.splits, task.table, &Split::table)) {
    return AllOf<uint64_t>(target, task.rows.runs,
                           [&](uint64_t vertex) { return vertex < tables[type.table].rows(); });
  }
  return true;
}

}  // namespace

bool AreWithin(std::span<const Row> rows, RowBounds bounds) {
  return JoinDifferences(rows, bounds.begin, bounds.end - 1) >> 63 == 0;
}

absl::Status CheckVertices(const Schema& schema, int type, std::span<const Vertex> vertices) {
  if (AreWithin(vertices, {0, schema.VerticesOf(type).rows()})) return absl::OkStatus();
  return Damaged("a shard gave a vertex that the graph lacks");
}

absl::Status CheckValues(const GatherTask& task) {
  if (task.schema == nullptr) return absl::OkStatus();
  const Table& table = task.schema->tables[task.table];
  for (const GatherTarget& target : task.targets) {
    if (target.column == kDestinationOfEdge) continue;
    for (const VertexType& type : task.schema->types) {
      if (IsSoundFor(type, task, target)) continue;
      return Damaged("the reply holds a '", table.columns[target.column].name, "' of '", table.name,
                     "' that is out of range");
    }
  }
  return absl::OkStatus();
}

}  // namespace khop
