#include "ingest/incoming.h"

#include <hwy/contrib/sort/vqsort.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <bit>
#include <numeric>

// Edges are dealt into buckets by destination, and each bucket is sorted on its own. Every pass
// reads and writes in runs, so it works on a disk as it does in memory.
namespace khop {
namespace {

constexpr int kBucketBits = 10;

// The destination above the source. An edge with attributes has its row below both.
using Bare = uint64_t;
using Attributed = hwy::uint128_t;

uint64_t EndsOf(Bare entry) { return entry; }
uint64_t EndsOf(Attributed entry) { return entry.hi; }
InputRow SourceOf(auto entry) { return static_cast<InputRow>(EndsOf(entry)); }
InputRow DestinationOf(auto entry) { return EndsOf(entry) >> 32; }

std::partial_ordering Compare(const Attributes& of, uint64_t a, uint64_t b) {
  if (!of.times.empty() && of.times[a] != of.times[b]) return of.times[a] <=> of.times[b];
  if (!of.weights.empty() && of.weights[a] != of.weights[b]) return of.weights[a] <=> of.weights[b];
  const std::span first = of.features.RowAt(a);
  const std::span second = of.features.RowAt(b);
  return std::lexicographical_compare_three_way(first.begin(), first.end(), second.begin(),
                                                second.end());
}

// Calls `visit(source, destination, row)` for one stripe of the edges, and for their mirrors.
void ForEachEdge(const InputEdges& edges, size_t stripe, size_t stripes, const auto& visit) {
  const size_t end = edges.sources.size() * (stripe + 1) / stripes;
  for (size_t row = edges.sources.size() * stripe / stripes; row < end; ++row) {
    const InputRow from = edges.sources[row];
    const InputRow to = edges.destinations[row];
    if (to == kNoRow) continue;
    visit(from, to, row);
    if (edges.undirected && from != to) visit(to, from, row);
  }
}

// Bucket b gets the destinations that `shift` turns into b.
template <typename Entry>
std::vector<std::span<Entry>> Deal(const InputEdges& edges, int shift, Array<Entry>& entries) {
  const size_t stripes = tbb::this_task_arena::max_concurrency();
  std::vector<std::array<uint64_t, 1 << kBucketBits>> cursors(stripes);
  tbb::parallel_for(size_t{0}, stripes, [&](size_t stripe) {
    ForEachEdge(edges, stripe, stripes,
                [&](InputRow, InputRow to, size_t) { ++cursors[stripe][to >> shift]; });
  });
  std::vector<uint64_t> bounds = {0};
  for (size_t bucket = 0; bucket < 1 << kBucketBits; ++bucket) {
    uint64_t end = bounds.back();
    for (auto& cursor : cursors) end += std::exchange(cursor[bucket], end);
    bounds.push_back(end);
  }
  entries.resize(bounds.back());
  tbb::parallel_for(size_t{0}, stripes, [&](size_t stripe) {
    ForEachEdge(edges, stripe, stripes, [&](InputRow from, uint64_t to, size_t row) {
      Entry& entry = entries[cursors[stripe][to >> shift]++];
      if constexpr (std::is_same_v<Entry, Bare>) {
        entry = to << 32 | from;
      } else {
        entry = {.lo = row, .hi = to << 32 | from};
      }
    });
  });
  std::vector<std::span<Entry>> buckets;
  for (size_t bucket = 0; bucket + 1 < bounds.size(); ++bucket) {
    buckets.emplace_back(entries.data() + bounds[bucket], entries.data() + bounds[bucket + 1]);
  }
  return buckets;
}

void SortParallelEdges(std::span<Attributed> entries, const Attributes& attributes) {
  for (auto begin = entries.begin(); begin != entries.end();) {
    const auto end =
        std::find_if(begin, entries.end(), [&](Attributed entry) { return entry.hi != begin->hi; });
    std::sort(begin, end,
              [&](Attributed a, Attributed b) { return Compare(attributes, a.lo, b.lo) < 0; });
    begin = end;
  }
}

// Sorts and counts a bucket, and shortens it by an undirected relation's repeats.
template <typename Entry>
EdgeCensus Tidy(const InputEdges& edges, std::span<Entry>& bucket) {
  hwy::VQSort(bucket.data(), bucket.size(), hwy::SortAscending());
  if constexpr (std::is_same_v<Entry, Attributed>) SortParallelEdges(bucket, *edges.attributes);
  EdgeCensus census;
  size_t kept = 0;
  for (const Entry entry : bucket) {
    bool repeats = kept > 0 && EndsOf(entry) == EndsOf(bucket[kept - 1]);
    if constexpr (std::is_same_v<Entry, Attributed>) {
      repeats = repeats && Compare(*edges.attributes, entry.lo, bucket[kept - 1].lo) == 0;
    }
    // Of an edge and its mirror, one counts.
    const int counts = !edges.undirected || SourceOf(entry) <= DestinationOf(entry) ? 1 : 0;
    census.listed += counts;
    if (repeats) census.repeats += counts;
    if (repeats && edges.undirected) continue;
    census.self_loops += SourceOf(entry) == DestinationOf(entry) ? 1 : 0;
    bucket[kept++] = entry;
  }
  bucket = bucket.first(kept);
  return census;
}

}  // namespace

IncomingEdges::IncomingEdges(InputEdges edges, size_t destinations,
                             const ProgressObserver& observer)
    : input_(std::move(edges)), offsets_(destinations + 1, 0) {
  if (attributes().empty()) {
    Build<Bare>(observer);
  } else {
    Build<Attributed>(observer);
  }
  census_.undirected = is_symmetric();
  if (source_type() != destination_type()) census_.self_loops = 0;
}

template <typename Entry>
void IncomingEdges::Build(const ProgressObserver& observer) {
  Phase phase(observer, {"sorting " + name(), "edges",
                         std::ssize(input_.sources) * (input_.undirected ? 2 : 1)});
  Array<Entry> entries;
  std::vector<std::span<Entry>> buckets =
      Deal(input_, std::max<int>(0, std::bit_width(offsets_.size()) - kBucketBits), entries);
  input_.sources = {};
  input_.destinations = {};

  std::vector<EdgeCensus> censuses(buckets.size());
  tbb::parallel_for(size_t{0}, buckets.size(), [&](size_t bucket) {
    censuses[bucket] = Tidy(input_, buckets[bucket]);
    for (const Entry entry : buckets[bucket]) ++offsets_[DestinationOf(entry) + size_t{1}];
    phase.Advance(std::ssize(buckets[bucket]));
  });
  for (const EdgeCensus& census : censuses) {
    census_.listed += census.listed;
    census_.repeats += census.repeats;
    census_.self_loops += census.self_loops;
  }
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());

  sources_.resize(offsets_.back());
  if constexpr (std::is_same_v<Entry, Attributed>) attribute_rows_.resize(offsets_.back());
  tbb::parallel_for(size_t{0}, buckets.size(), [&](size_t bucket) {
    if (buckets[bucket].empty()) return;
    uint64_t edge = offsets_[DestinationOf(buckets[bucket].front())];
    for (const Entry entry : buckets[bucket]) {
      if constexpr (std::is_same_v<Entry, Attributed>) attribute_rows_[edge] = entry.lo;
      sources_[edge++] = SourceOf(entry);
    }
  });
}

}  // namespace khop
