#pragma once

#include <array>
#include <span>
#include <string_view>

#include "sampler/gather.h"

// Turns groups of rows of features into one row each. It computes in float64 and in the rows'
// order, so no CPU changes a result.
namespace khop {

// The values are those of proto/shard.proto.
enum class Reduction : uint8_t { kSum, kMean, kMin, kMax };

inline constexpr auto kReductionNames =
    std::to_array<std::string_view>({"sum", "mean", "min", "max"});

struct ReduceSpec {
  ColumnRef column;
  Reduction reduction = Reduction::kMean;
  // For results that are only a part, which must not be rounded yet. The others are float32.
  bool as_float64 = false;

  size_t value_bytes() const { return as_float64 ? sizeof(double) : sizeof(float); }
};

// Ragged: the first `sizes[0]` rows make the first group, and so on.
struct Groups {
  std::span<const int64_t> sizes;
  std::span<const Row> rows;
  // Where each group's result goes.
  std::span<std::byte* const> results;
};

// How many values a result has, or why the spec does not suit the graph.
absl::StatusOr<size_t> WidthOf(const Schema& schema, const ReduceSpec& spec);

// An empty group gives zeros.
absl::Status ReduceRows(const StoredGraph& graph, const ReduceSpec& spec, const Groups& groups);

// How to reduce the parts of a group.
ReduceSpec SpecOfParts(const ReduceSpec& whole);
// Joins their results, which it overwrites. `rows` counts those of the whole group.
void JoinParts(Reduction reduction, std::span<double> parts, int64_t rows, std::span<float> result);

}  // namespace khop
