#pragma once

#include <span>

#include "base/buffer.h"
#include "ingest/input_graph.h"

namespace khop {

// One relation's edges by destination, in the input's numbering. Each list ascends.
class IncomingEdges {
 public:
  // Undirected, each distinct pair is kept once in either direction and a self-loop once.
  // Otherwise the edges are kept as listed.
  IncomingEdges(InputEdges edges, size_t destinations, bool undirected);

  const std::string& name() const { return name_; }
  int source_type() const { return source_type_; }
  int destination_type() const { return destination_type_; }
  bool is_symmetric() const { return is_symmetric_; }

  // Destination d has the sources [offsets[d], offsets[d + 1]).
  std::span<const uint64_t> offsets() const { return offsets_; }
  std::span<const InputRow> sources() const { return sources_; }
  std::span<const InputRow> Of(InputRow destination) const {
    return {sources_.data() + offsets_[destination], sources_.data() + offsets_[destination + 1]};
  }

 private:
  void Scatter(std::span<const InputRow> from, std::span<const InputRow> to);
  void RemoveRepeats();

  std::string name_;
  int source_type_;
  int destination_type_;
  bool is_symmetric_;
  Buffer<uint64_t> offsets_;
  Buffer<InputRow> sources_;
};

}  // namespace khop
