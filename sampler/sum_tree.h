#pragma once

#include <cstddef>
#include <span>

#include "base/buffer.h"

namespace khop {

// Draws by weight without replacement, however far apart the weights are. Node n is the sum of the
// nodes 2n and 2n + 1, and the weights are the leaves.
class SumTree {
 public:
  // Returns the weights for the caller to set, before `Build`. `size` is at least 1.
  std::span<double> Reset(size_t size) {
    nodes_.resize(2 * size);
    return std::span(nodes_).last(size);
  }

  void Build() {
    for (size_t node = size() - 1; node > 0; --node) Add(node);
  }

  bool empty() const { return !(nodes_[1] > 0); }

  // Removes the weight on which `unit`, from [0, 1), falls, and returns its index.
  size_t Take(double unit) {
    double point = unit * nodes_[1];
    size_t node = 1;
    while (node < size()) {
      const double left = nodes_[2 * node];
      // Rounding must not lead to a side that has no weight.
      const bool goes_right = (point >= left) & (nodes_[2 * node + 1] > 0);
      point -= left * static_cast<double>(goes_right);
      node = 2 * node + static_cast<size_t>(goes_right);
    }
    nodes_[node] = 0;
    // Adding anew keeps tiny weights, which subtracting would lose.
    for (size_t above = node / 2; above > 0; above /= 2) Add(above);
    return node - size();
  }

 private:
  size_t size() const { return nodes_.size() / 2; }
  void Add(size_t node) { nodes_[node] = nodes_[2 * node] + nodes_[2 * node + 1]; }

  Buffer<double> nodes_;
};

}  // namespace khop
