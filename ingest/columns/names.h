#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace khop {

// Of those that each get a value in every row.
inline constexpr size_t kMaxIndicators = 1 << 16;

// Numbers the names of classes or categories as they come.
class Names {
 public:
  int32_t Add(std::string_view name);

  size_t size() const { return names_.size(); }
  bool Has(std::string_view name) const { return codes_.contains(name); }
  const std::vector<std::string>& all() const { return names_; }

  // Each name's place when sorted: numbers by value, then the others by their bytes.
  std::vector<int32_t> Ranks() const;

 private:
  absl::flat_hash_map<std::string, int32_t> codes_;
  std::vector<std::string> names_;
};

}  // namespace khop
