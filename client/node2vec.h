#pragma once

#include <span>

#include "client/router.h"

namespace khop {

// The step of node2vec (Grover and Leskovec, 2016), by rejection: a plain step is proposed, and
// taken with a chance in proportion to its bias. A walker that has rejected many weighs all of its
// edges instead, so no p and q cost more than that.
class Node2Vec {
 public:
  struct Walkers {
    std::span<const int64_t> positions;
    // `kNoVertex` for one that has no past, and so no bias.
    std::span<const Vertex> before;
    std::span<const Vertex> here;
  };

  Node2Vec(Router& router, double p, double q);

  // `plain` is the step without a bias. Gives `kNoVertex` for a walker at a dead end.
  absl::Status Step(const SampleSpec& plain, const Walkers& walkers, std::span<Vertex> next);

 private:
  // Vertices, each with a partner to which it may have an edge.
  struct Questions {
    Buffer<Vertex> vertices;
    Buffer<Vertex> partners;
    Buffer<int64_t> offsets;

    absl::Status Ask(Router& router, int relation);
    bool HasEdge(size_t i) const { return offsets[i + 1] > offsets[i]; }
  };

  absl::Status Propose(const SampleSpec& spec, uint64_t key, std::span<Vertex> next);
  void Judge(uint64_t key, std::span<const Vertex> proposals, std::span<Vertex> next);
  void KeepUnsettled(std::span<const Vertex> next);
  absl::Status WeighAll(const SampleSpec& plain, RowRun block, std::span<Vertex> next);

  Router& router_;
  // The biases of a step back, of one to a vertex with an edge back, and of any other. The
  // largest is 1.
  double back_;
  double near_;
  double far_;
  // Of the walkers that have not settled. `open_` has their places among all.
  Buffer<size_t> open_;
  Buffer<int64_t> positions_;
  Buffer<Vertex> before_;
  Buffer<Vertex> here_;
  Questions questions_;
  // The place of each question's walker.
  Buffer<size_t> askers_;
  Buffer<int64_t> offsets_;
  Buffer<Row> edge_rows_;
  Buffer<Vertex> joined_;
};

}  // namespace khop
