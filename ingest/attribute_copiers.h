#pragma once

#include <algorithm>
#include <functional>

#include "ingest/blueprint.h"
#include "ingest/halves.h"
#include "ingest/input_graph.h"

// Columns that are copies of the input's, for vertices and edges alike.
namespace khop {

// Writes the values of some of the input's rows to a chunk's section.
template <typename Index>
using Copier = std::function<void(std::span<const Index> rows, ChunkDraft& draft)>;

template <typename Index, typename T>
Copier<Index> AddValues(Blueprint& blueprint, int table, const Column& column,
                        const Array<T>& values) {
  if (values.empty()) return nullptr;
  const int index = blueprint.AddColumn(table, column);
  return [=, &values, width = column.width](std::span<const Index> rows, ChunkDraft& draft) {
    if constexpr (std::is_same_v<T, float>) {
      if (column.type != Dtype::kFloat32) {
        uint16_t* out = draft.Section<uint16_t>(table, index).data();
        for (const Index row : rows) {
          RoundToHalves(std::span(values).subspan(row * width, width), column.type, out);
          out += width;
        }
        return;
      }
    }
    T* out = draft.Section<T>(table, index).data();
    for (const Index row : rows) out = std::copy_n(values.data() + row * width, width, out);
  };
}

inline Column Named(std::string_view name, Dtype type = Dtype::kInt64, int64_t width = 1) {
  return {std::string(name), type, width};
}

template <typename Index>
std::vector<Copier<Index>> AddAttributes(Blueprint& blueprint, int table, const Attributes& of,
                                         Dtype feature_type) {
  return {
      AddValues<Index>(blueprint, table, Named(kFeaturesColumn, feature_type, of.features.width),
                       of.features.values),
      AddValues<Index>(blueprint, table, Named(kWeightColumn, Dtype::kFloat32), of.weights),
      AddValues<Index>(blueprint, table, Named(kTimeColumn), of.times)};
}

}  // namespace khop
