#pragma once

#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "ingest/input_graph.h"

namespace khop {

// Collects class names as they are read, and numbers them in sorted order: integers by value,
// before any text. So the labels 0 to C-1 keep their values.
class LabelEncoder {
 public:
  // The empty name is no label. "3.0" is the class "3", and other fractions are refused.
  absl::Status Add(std::string_view name);
  void MoveTo(InputVertices& vertices) &&;

 private:
  absl::flat_hash_map<std::string, int32_t> first_seen_;
  std::vector<int32_t> labels_;
};

}  // namespace khop
