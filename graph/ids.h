#pragma once

#include <cstdint>
#include <type_traits>

// Three kinds of number name a vertex. Each has a type of its own, so that none passes for another.
namespace khop {

// What the user's files call a vertex.
enum class UserId : int64_t {};

// A row of a table in the stored graph. A vertex's number is its row in its type's table.
enum class Row : int64_t {};
using Vertex = Row;
inline constexpr Vertex kNoVertex{-1};

// A vertex's place among those of its type in one batch.
enum class Position : uint32_t {};

template <typename Id>
  requires std::is_enum_v<Id>
constexpr int64_t Number(Id id) {
  return static_cast<int64_t>(id);
}

}  // namespace khop
