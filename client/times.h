#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "graph/schema.h"

// Between the stored nanoseconds and the user's times, which count the unit of their own tables.
// A number becomes the time that an import makes of it, so that equal times stay equal.
namespace khop {

// The lowest integer and minus infinity stand for `kNoTime`.
absl::StatusOr<int64_t> FromUserTime(const Schema& schema, int64_t count);
absl::StatusOr<int64_t> FromUserTime(const Schema& schema, double count);
// Reads such a number or ISO 8601, in UTC unless it names a zone.
absl::StatusOr<int64_t> ParseUserTime(const Schema& schema, std::string_view text);
// One for each seed, from one text for each or for all. Without texts there are none.
absl::StatusOr<std::vector<int64_t>> ParseUserTimes(const Schema& schema,
                                                    std::span<const std::string> texts,
                                                    size_t seeds);

// In place, to the bits of doubles if the graph `has_fractional_times`. If its unit is unknown,
// they stay nanoseconds.
void ToUserTimes(const Schema& schema, std::span<int64_t> times);

}  // namespace khop
