#pragma once

#include <cstdint>
#include <numeric>
#include <span>

#include "ingest/array.h"

namespace khop {

// The indices of `keys`, grouped by their key and ascending within a group.
class Groups {
 public:
  Groups(std::span<const uint32_t> keys, uint32_t count)
      : starts_(count + size_t{2}, 0), members_(keys.size()) {
    for (const uint32_t key : keys) ++starts_[key + size_t{2}];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (uint32_t i = 0; i < keys.size(); ++i) members_[starts_[keys[i] + 1]++] = i;
  }

  std::span<const uint32_t> Of(uint32_t key) const {
    return {members_.data() + starts_[key], members_.data() + starts_[key + 1]};
  }

 private:
  Array<uint32_t> starts_;
  Array<uint32_t> members_;
};

}  // namespace khop
