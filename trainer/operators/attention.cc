#include "trainer/operators/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace khop {
namespace {

constexpr int64_t kEntriesAhead = 32;

template <typename T>
void FetchAhead(const SparseView& graph, int64_t entry, Matrix<T> scores) {
  const int64_t ahead = std::min(entry + kEntriesAhead, graph.offsets[graph.rows] - 1);
  __builtin_prefetch(scores[graph.columns[ahead]]);
}

}  // namespace

void Attend(const SparseView& graph, Matrix<const float> scores, float* shares) {
  const int64_t heads = graph.heads;
  for (int64_t row = 0; row < graph.rows; ++row) {
    const int64_t begin = graph.offsets[row];
    const int64_t end = graph.offsets[row + 1];
    const float* const own = scores[graph.columns[begin]] + heads;
    for (int64_t head = 0; head < heads; ++head) {
      const auto share = [&](int64_t entry) -> float& { return shares[entry * heads + head]; };
      float largest = -std::numeric_limits<float>::infinity();
      for (int64_t entry = begin; entry < end; ++entry) {
        if (head == 0) FetchAhead(graph, entry, scores);
        const float score = scores[graph.columns[entry]][head] + own[head];
        share(entry) = std::max(score, kAttentionSlope * score);
        largest = std::max(largest, share(entry));
      }
      float sum = 0;
      for (int64_t entry = begin; entry < end; ++entry) {
        sum += share(entry) = std::exp(share(entry) - largest);
      }
      for (int64_t entry = begin; entry < end; ++entry) share(entry) /= sum;
    }
  }
}

void AttendBackward(const SparseView& graph, Matrix<const float> scores, const float* shares,
                    const float* gradient, Matrix<float> out) {
  const int64_t heads = graph.heads;
  for (int64_t row = 0; row < graph.rows; ++row) {
    const int64_t begin = graph.offsets[row];
    const int64_t end = graph.offsets[row + 1];
    const int64_t own = graph.columns[begin];
    for (int64_t entry = begin; entry < end; ++entry) {
      FetchAhead(graph, entry, scores);
      FetchAhead(graph, entry, out);
    }
    for (int64_t head = 0; head < heads; ++head) {
      const auto pull = [&](int64_t entry) {
        return graph.weights[entry * heads + head] * gradient[entry * heads + head];
      };
      float total = 0;
      for (int64_t entry = begin; entry < end; ++entry) total += pull(entry);
      float own_change = 0;
      for (int64_t entry = begin; entry < end; ++entry) {
        const int64_t source = graph.columns[entry];
        const float score = scores[source][head] + scores[own][heads + head];
        const float change = (pull(entry) - shares[entry * heads + head] * total) *
                             (score > 0 ? 1 : kAttentionSlope);
        out[source][head] += change;
        own_change += change;
      }
      out[own][heads + head] += own_change;
    }
  }
}

}  // namespace khop
