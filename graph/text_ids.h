#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "graph/checksum.h"
#include "graph/ids.h"

// A text id is indexed under an integer key: its hash or, if that is taken, the next free integer.
// Its bytes fill consecutive rows of its type's table of text.
namespace khop {

inline constexpr size_t kMaxIdBytes = 4096;

inline UserId FirstKeyOf(std::string_view id) {
  return static_cast<UserId>(Checksum(std::as_bytes(std::span(id))));
}
inline UserId NextKey(UserId key) { return static_cast<UserId>(static_cast<uint64_t>(key) + 1); }

// The rows of 8 bytes that a text fills.
constexpr int64_t WordsFor(size_t bytes) { return static_cast<int64_t>((bytes + 7) / 8); }

// Where a vertex's id lies in the table of text.
class TextPlace {
 public:
  TextPlace() = default;
  TextPlace(Row first, size_t bytes) : bits_(static_cast<uint64_t>(first) << 16 | bytes) {}

  Row first() const { return static_cast<Row>(bits_ >> 16); }
  size_t bytes() const { return bits_ & 0xffff; }

 private:
  uint64_t bits_ = 0;
};

}  // namespace khop
