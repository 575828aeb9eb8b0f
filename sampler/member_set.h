#pragma once

#include <span>

#include "absl/container/flat_hash_set.h"
#include "base/buffer.h"
#include "graph/ids.h"

namespace khop {

// A set of vertices that is quick to ask about many, of which most are not in it.
class MemberSet {
 public:
  // `members` are below `type_size`.
  void Reset(int64_t type_size, std::span<const Vertex> members);

  // Copies the members among `vertices` to `kept`, and their indices to `places`. Both need room
  // for all. Returns how many there are.
  size_t Sift(std::span<const Vertex> vertices, Vertex* kept, uint32_t* places) const;

 private:
  // A bit for each value of a vertex's low bits. If that leaves doubt, `exact_` settles it.
  Buffer<uint64_t> bits_;
  bool has_doubt_ = false;
  absl::flat_hash_set<Vertex> exact_;
};

}  // namespace khop
