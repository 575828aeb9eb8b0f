#include "ingest/incoming.h"

#include <hwy/contrib/sort/vqsort.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <numeric>

namespace khop {

IncomingEdges::IncomingEdges(InputEdges edges, size_t destinations, bool undirected)
    : name_(std::move(edges.name)),
      source_type_(edges.source_type),
      destination_type_(edges.destination_type),
      is_symmetric_(undirected),
      offsets_(destinations + 2, 0) {
  // A counting sort. Shifted by one, the offsets serve as its cursors and end up in place.
  for (const InputRow to : edges.destinations) ++offsets_[to + size_t{2}];
  if (undirected) {
    for (const InputRow from : edges.sources) ++offsets_[from + size_t{2}];
  }
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  sources_.resize(offsets_.back());
  Scatter(edges.sources, edges.destinations);
  if (undirected) Scatter(edges.destinations, edges.sources);
  offsets_.resize(destinations + 1);

  tbb::parallel_for(size_t{0}, destinations, [this](size_t to) {
    const std::span list(sources_.data() + offsets_[to], sources_.data() + offsets_[to + 1]);
    if (!std::ranges::is_sorted(list)) hwy::VQSort(list.data(), list.size(), hwy::SortAscending());
  });
  if (undirected) RemoveRepeats();
}

void IncomingEdges::Scatter(std::span<const InputRow> from, std::span<const InputRow> to) {
  constexpr size_t kAhead = 16;
  uint64_t* const cursors = offsets_.data() + 1;
  for (size_t i = 0; i < to.size(); ++i) {
    if (i + 2 * kAhead < to.size()) {
      __builtin_prefetch(&cursors[to[i + 2 * kAhead]]);
      __builtin_prefetch(&sources_[cursors[to[i + kAhead]]], 1);
    }
    sources_[cursors[to[i]]++] = from[i];
  }
}

void IncomingEdges::RemoveRepeats() {
  InputRow* kept = sources_.begin();
  InputRow* begin = kept;
  for (size_t to = 1; to < offsets_.size(); ++to) {
    InputRow* const end = sources_.begin() + offsets_[to];
    kept = std::shift_left(kept, std::unique(begin, end), begin - kept);
    offsets_[to] = kept - sources_.begin();
    begin = end;
  }
  sources_.resize(offsets_.back());
}

}  // namespace khop
