#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/schema.h"
#include "ingest/array.h"

// A graph as the user gave it, whatever the files' format.
namespace khop {

// A vertex's place among the input's vertices of its type.
using InputRow = uint32_t;
inline constexpr InputRow kNoRow = std::numeric_limits<InputRow>::max();
// Over all types.
inline constexpr int64_t kMaxInputVertices = std::numeric_limits<int32_t>::max();

inline constexpr std::array kSplitNames = {kTrainSplit, kValidationSplit, kTestSplit};
// An index into `kSplitNames`, or `kNoSplit`.
using SplitIndex = int8_t;
inline constexpr SplitIndex kNoSplit = -1;

struct Matrix {
  int64_t width = 0;
  Array<float> values;
  // Of features. A column without a name has an empty one.
  std::vector<FeatureName> names;

  std::span<const float> RowAt(size_t row) const {
    return std::span(values).subspan(row * width, width);
  }
};

class Texts {
 public:
  size_t size() const { return ends_.size(); }
  bool empty() const { return ends_.empty(); }
  std::string_view operator[](size_t i) const {
    return {bytes_.data() + (i == 0 ? 0 : ends_[i - 1]), bytes_.data() + ends_[i]};
  }
  void Prefetch(size_t i) const { __builtin_prefetch(&ends_[i]); }
  void push_back(std::string_view text) {
    bytes_.append(text);
    ends_.push_back(bytes_.size());
  }

 private:
  Array<char> bytes_;
  Array<uint64_t> ends_;
};

// What both vertices and edges may carry. Each is either empty or has an entry for every one.
struct Attributes {
  Matrix features;
  Array<float> weights;
  Array<int64_t> times;
  // Nanoseconds in the unit that the user counts them in.
  int64_t time_unit = 1'000'000'000;

  bool empty() const { return features.values.empty() && weights.empty() && times.empty(); }
};

// Nothing can be drawn in proportion to such a weight.
inline bool IsUnfitWeight(float weight) { return weight < 0 || !std::isfinite(weight); }

// Each array but `ids` is either empty or has an entry for every vertex.
struct InputVertices {
  std::string name = "node";
  // With `texts`, these are the texts' keys.
  Array<UserId> ids;
  Texts texts;
  Attributes attributes;
  // Indices into `classes`, or `kNoLabel`.
  Array<int32_t> labels;
  // In place of `labels`: an indicator for each of `classes`, or else real numbers.
  Matrix targets;
  std::vector<std::string> classes;
  bool labels_as_column = false;
  Array<SplitIndex> splits;

  bool has_labels() const { return !labels.empty() || targets.width > 0; }
  bool IsLabelled(InputRow row) const {
    if (!labels.empty()) return labels[row] != kNoLabel;
    return std::ranges::any_of(targets.RowAt(row), [](float value) { return !std::isnan(value); });
  }
  std::string IdOf(InputRow row) const {
    return texts.empty() ? absl::StrCat(Number(ids[row])) : std::string(texts[row]);
  }
};

struct InputEdges {
  std::string name = "edge";
  int source_type = 0;
  int destination_type = 0;
  // Only between vertices of one type.
  bool undirected = false;
  // An edge whose destination is `kNoRow` was dropped.
  Array<InputRow> sources;
  Array<InputRow> destinations;
  // A relation shares them with its reverse.
  std::shared_ptr<const Attributes> attributes = std::make_shared<Attributes>();
  // Each adds the edges turned round, unless they are there: as the relation NAME_reverse, or else
  // hidden from users.
  bool with_reverse = false;
  bool with_outgoing = false;
  // Each adds a column, also to the reverse.
  bool with_ids = false;
  bool with_neighbour_degrees = false;
};

struct InputGraph {
  std::vector<InputVertices> types;
  std::vector<InputEdges> relations;
};

}  // namespace khop
