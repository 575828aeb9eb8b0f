#include "trainer/gcn_input.h"

#include <algorithm>
#include <cmath>

namespace khop {
namespace {

// The order of the plan's columns.
enum ColumnIndex : uint8_t { kFeatures, kDegrees, kLabels };

template <typename Word>
void ToFloats(std::span<const std::byte> column, Buffer<float>& out) {
  std::ranges::transform(ValuesOf<Word>(column), out.begin(),
                         [](Word value) { return static_cast<float>(value); });
}

}  // namespace

Plan GcnPlan(const Schema& schema, std::vector<int64_t> fanouts) {
  return {.fanouts = std::move(fanouts),
          .layout = Layout::kBlocks,
          .columns = {{.name = std::string(kFeaturesColumn)},
                      {.name = schema.relations.front().DegreeColumn()},
                      {.name = std::string(kLabelColumn), .seeds_only = true}}};
}

void GcnInput::Read(const Schema& schema, Batch& batch) {
  batch_ = &batch;
  feature_column_ = &schema.VerticesOf(0).GetColumn(kFeaturesColumn);
  degrees_.resize(vertices().size());
  if (schema.IsNarrow(schema.relations.front())) {
    ToFloats<uint32_t>(batch.columns[kDegrees], degrees_);
  } else {
    ToFloats<int64_t>(batch.columns[kDegrees], degrees_);
  }
  inverse_roots_.resize(degrees_.size());
  std::ranges::transform(degrees_, inverse_roots_.begin(),
                         [](float degree) { return 1 / std::sqrt(degree + 1); });
  layers_.resize(batch.hops.size());
  for (size_t layer = 0; layer < layers_.size(); ++layer) {
    Weigh(batch.hops[layers_.size() - 1 - layer].front(), layers_[layer]);
  }
}

std::byte* GcnInput::features() const { return batch_->columns[kFeatures].data(); }

std::span<const int32_t> GcnInput::labels() const {
  return ValuesOf<int32_t>(batch_->columns[kLabels]);
}

void GcnInput::Weigh(const EdgeSet& edges, SparseMatrix& matrix) const {
  const size_t destinations = edges.destinations();
  matrix.offsets.resize(destinations + 1);
  matrix.columns.resize(destinations + edges.sources.size());
  matrix.weights.resize(matrix.columns.size());
  int64_t entry = matrix.offsets[0] = 0;
  const auto add = [&](int64_t source, float factor) {
    matrix.columns[entry] = static_cast<uint32_t>(source);
    matrix.weights[entry++] = factor * inverse_roots_[source];
  };
  for (int64_t destination = 0; destination < destinations; ++destination) {
    const std::span<const Position> sources = edges.SourcesOf(destination);
    const int64_t held =
        std::ssize(sources) - std::ranges::count(sources, static_cast<Position>(destination));
    const float own = inverse_roots_[destination];
    const float others = held == 0 ? 0 : own * (degrees_[destination] / static_cast<float>(held));
    add(destination, own);
    for (const Position source : sources) {
      if (Number(source) != destination) add(Number(source), others);
    }
    matrix.offsets[destination + 1] = entry;
  }
}

}  // namespace khop
