#pragma once

#include <algorithm>
#include <span>

#include "ingest/input_graph.h"
#include "ingest/progress.h"

namespace khop {

struct EdgeCensus {
  bool undirected = false;
  int64_t listed = 0;
  // Edges that equal another in their ends and attributes; if undirected, in either direction.
  int64_t repeats = 0;
  // As stored.
  int64_t self_loops = 0;
};

// One relation's edges by destination, in the input's numbering. Each list ascends by source, and
// then by attributes and input row.
class IncomingEdges {
 public:
  // Undirected, each distinct edge is kept once in either direction and a self-loop once.
  // Otherwise the edges are kept as listed.
  IncomingEdges(InputEdges edges, size_t destinations, const ProgressObserver& observer);

  const std::string& name() const { return input_.name; }
  int source_type() const { return input_.source_type; }
  int destination_type() const { return input_.destination_type; }
  bool is_symmetric() const { return input_.undirected; }
  const Attributes& attributes() const { return *input_.attributes; }
  bool with_ids() const { return input_.with_ids; }
  bool with_neighbour_degrees() const { return input_.with_neighbour_degrees; }
  const EdgeCensus& census() const { return census_; }

  // Destination d has the sources [offsets[d], offsets[d + 1]).
  std::span<const uint64_t> offsets() const { return offsets_; }
  std::span<const InputRow> sources() const { return sources_; }
  // Beside `sources`, each edge's row in the input. Only kept for attributes or ids.
  std::span<const uint64_t> rows() const { return rows_; }
  std::span<const InputRow> Of(InputRow destination) const {
    return {sources_.data() + offsets_[destination], sources_.data() + offsets_[destination + 1]};
  }
  // Its edges, not counting self-loops.
  size_t DegreeOf(InputRow destination) const {
    const std::span<const InputRow> list = Of(destination);
    if (census_.self_loops == 0) return list.size();
    return list.size() - std::ranges::equal_range(list, destination).size();
  }
  // Whether `holds` is true of an attribute's value for some edge that was not dropped.
  template <typename T>
  bool AnyKept(const Array<T>& values, const auto& holds) const {
    // The first pass reads in order, and nearly always settles it.
    return std::ranges::any_of(values, holds) &&
           std::ranges::any_of(rows_, [&](uint64_t row) { return holds(values[row]); });
  }

 private:
  template <typename Entry>
  void Build(const ProgressObserver& observer);
  // Sorts the buckets, adds their edges, and counts them in `offsets_`.
  template <typename Entry>
  void Append(std::vector<std::span<Entry>>& buckets, Phase& phase);

  // Without its ends.
  InputEdges input_;
  EdgeCensus census_;
  Array<uint64_t> offsets_;
  Array<InputRow> sources_;
  Array<uint64_t> rows_;
};

}  // namespace khop
