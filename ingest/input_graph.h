#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "graph/schema.h"

// A graph as the user gave it, whatever the files' format.
namespace khop {

// A vertex's place among the input's vertices of its type.
using InputRow = uint32_t;
// Over all types.
inline constexpr int64_t kMaxInputVertices = std::numeric_limits<int32_t>::max();

inline constexpr std::array kSplitNames = {kTrainSplit, kValidationSplit, kTestSplit};
// An index into `kSplitNames`, or `kNoSplit`.
using SplitIndex = int8_t;
inline constexpr SplitIndex kNoSplit = -1;

// Each array but `ids` is either empty or has an entry for every vertex.
struct InputVertices {
  std::string name = "node";
  std::vector<UserId> ids;
  int64_t feature_width = 0;
  std::span<const float> features;
  // Keeps `features` alive.
  std::shared_ptr<const void> feature_storage;
  // Indices into `classes`, or `kNoLabel`.
  std::vector<int32_t> labels;
  std::vector<std::string> classes;
  std::vector<SplitIndex> splits;

  void OwnFeatures(Buffer<float> values) {
    const auto owned = std::make_shared<Buffer<float>>(std::move(values));
    features = *owned;
    feature_storage = owned;
  }
};

struct InputEdges {
  std::string name = "edge";
  int source_type = 0;
  int destination_type = 0;
  Buffer<InputRow> sources;
  Buffer<InputRow> destinations;
};

struct InputGraph {
  std::vector<InputVertices> types;
  std::vector<InputEdges> relations;
  // What the reader took each column or file for, a line each.
  std::vector<std::string> notes;
};

}  // namespace khop
