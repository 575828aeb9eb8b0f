#include "sampler/member_set.h"

#include <bit>

#include "base/cpu.h"

namespace khop {
namespace {

// Clearing this many bits costs about as much as hashing a member.
constexpr size_t kBitsPerMember = 4096;
constexpr size_t kMaxBits = size_t{1} << 26;

KHOP_PER_CPU size_t FindMarked(std::span<const uint64_t> bits, std::span<const Vertex> vertices,
                               uint32_t* places) {
  const uint64_t mask = bits.size() - 1;
  size_t count = 0;
  for (uint32_t i = 0; i < vertices.size(); ++i) {
    const uint64_t vertex = Number(vertices[i]);
    places[count] = i;
    count += bits[vertex / 64 & mask] >> vertex % 64 & 1;
  }
  return count;
}

}  // namespace

void MemberSet::Reset(int64_t type_size, std::span<const Vertex> members) {
  const size_t bits = std::bit_ceil(
      std::min({static_cast<size_t>(type_size), members.size() * kBitsPerMember, kMaxBits}));
  bits_.assign((bits + 63) / 64, 0);
  has_doubt_ = bits < type_size;
  for (const Vertex member : members) {
    const uint64_t vertex = Number(member);
    bits_[vertex / 64 & (bits_.size() - 1)] |= uint64_t{1} << vertex % 64;
  }
  exact_.clear();
  if (has_doubt_) exact_ = {members.begin(), members.end(), members.size()};
}

size_t MemberSet::Sift(std::span<const Vertex> vertices, Vertex* kept, uint32_t* places) const {
  size_t count = 0;
  for (const uint32_t place : std::span(places, FindMarked(bits_, vertices, places))) {
    if (has_doubt_ && !exact_.contains(vertices[place])) continue;
    kept[count] = vertices[place];
    places[count++] = place;
  }
  return count;
}

}  // namespace khop
