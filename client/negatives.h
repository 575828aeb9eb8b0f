#pragma once

#include <array>
#include <span>
#include <string_view>

#include "client/router.h"

namespace khop {

// What a vertex's chance to be drawn is in proportion to.
enum class NegativeOdds : uint8_t {
  kUniform,
  // Its incoming edges in the relation.
  kDegree,
  kWeight,
};

inline constexpr auto kNegativeOddsNames =
    std::to_array<std::string_view>({"uniform", "degree", "weight"});

struct NegativeOptions {
  // For each source.
  int64_t count = 0;
  NegativeOdds by = NegativeOdds::kUniform;
  // Never one to which the source has an edge in the relation, the source itself or its target.
  bool strict = false;
};

// The sources that need negatives. The last two spans are empty or have an entry for each.
struct NegativeQuery {
  int relation = 0;
  uint64_t key = 0;
  // Of the first source, in the global batch. A draw is keyed by its source's position there.
  int64_t first_position = 0;
  std::span<const Vertex> sources;
  std::span<const Vertex> targets;
  // A vertex of a later time is not drawn.
  std::span<const int64_t> times;
};

absl::Status CheckNegatives(const Schema& schema, int relation, const NegativeOptions& options);

// Draws from all vertices of the relation's destination type, with replacement. Source i gets
// those from `i * options.count` on. A source that leaves next to none to draw gets its
// target, or if that is not allowed, an error.
absl::StatusOr<Buffer<Vertex>> DrawNegatives(Router& router, const NegativeOptions& options,
                                             const NegativeQuery& query);

}  // namespace khop
