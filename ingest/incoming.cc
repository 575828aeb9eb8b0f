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
constexpr size_t kBuckets = 1 << kBucketBits;

// The destination above the source. An edge with attributes or an id has its row below both.
using Bare = uint64_t;
using Attributed = hwy::uint128_t;
// Marks the row of a mirror, which so gives way to an edge that was listed in that direction.
constexpr uint64_t kMirrored = uint64_t{1} << 63;

uint64_t EndsOf(Bare entry) { return entry; }
uint64_t EndsOf(Attributed entry) { return entry.hi; }
InputRow SourceOf(auto entry) { return static_cast<InputRow>(EndsOf(entry)); }
InputRow DestinationOf(auto entry) { return EndsOf(entry) >> 32; }
uint64_t RowOf(Attributed entry) { return entry.lo & ~kMirrored; }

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
    if (edges.undirected && from != to) visit(to, from, row | kMirrored);
  }
}

// Bucket b gets the destinations that `shift` turns into b.
class Dealer {
 public:
  Dealer(const InputEdges& edges, int shift)
      : edges_(edges), shift_(shift), counts_(tbb::this_task_arena::max_concurrency()) {
    tbb::parallel_for(size_t{0}, counts_.size(), [&](size_t stripe) {
      ForEachEdge(edges, stripe, counts_.size(),
                  [&](InputRow, InputRow to, size_t) { ++counts_[stripe][to >> shift]; });
    });
  }

  uint64_t SizeOf(size_t bucket) const {
    uint64_t size = 0;
    for (const Counts& counts : counts_) size += counts[bucket];
    return size;
  }

  // Fills the buckets [begin, end), which lie in `entries`.
  template <typename Entry>
  std::vector<std::span<Entry>> Deal(size_t begin, size_t end, Array<Entry>& entries) const {
    std::vector<Counts> cursors(counts_.size());
    uint64_t size = 0;
    for (size_t bucket = begin; bucket < end; ++bucket) {
      for (size_t stripe = 0; stripe < counts_.size(); ++stripe)
        cursors[stripe][bucket] = std::exchange(size, size + counts_[stripe][bucket]);
    }
    entries.clear();
    entries.resize(size);
    std::vector<std::span<Entry>> buckets;
    for (size_t bucket = begin; bucket < end; ++bucket)
      buckets.emplace_back(entries.data() + cursors[0][bucket], SizeOf(bucket));
    tbb::parallel_for(size_t{0}, counts_.size(), [&](size_t stripe) {
      // The other buckets' edges all land on one spare entry, since a branch would be mispredicted.
      Entry spare;
      std::array<Entry*, kBuckets> next;
      next.fill(&spare);
      for (size_t bucket = begin; bucket < end; ++bucket)
        next[bucket] = entries.data() + cursors[stripe][bucket];
      ForEachEdge(
          edges_, stripe, counts_.size(),
          [&, begin, count = end - begin, shift = shift_](InputRow from, uint64_t to, size_t row) {
            Entry*& entry = next[to >> shift];
            if constexpr (std::is_same_v<Entry, Bare>) {
              *entry = to << 32 | from;
            } else {
              *entry = {.lo = row, .hi = to << 32 | from};
            }
            entry += static_cast<size_t>((to >> shift) - begin < count);
          });
    });
    return buckets;
  }

 private:
  using Counts = std::array<uint64_t, kBuckets>;

  const InputEdges& edges_;
  int shift_;
  // By stripe.
  std::vector<Counts> counts_;
};

void SortParallelEdges(std::span<Attributed> entries, const Attributes& attributes) {
  for (auto begin = entries.begin(); begin != entries.end();) {
    const auto end =
        std::find_if(begin, entries.end(), [&](Attributed entry) { return entry.hi != begin->hi; });
    std::sort(begin, end, [&](Attributed a, Attributed b) {
      const std::partial_ordering order = Compare(attributes, RowOf(a), RowOf(b));
      return std::is_eq(order) ? a.lo < b.lo : std::is_lt(order);
    });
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
      repeats =
          repeats && std::is_eq(Compare(*edges.attributes, RowOf(entry), RowOf(bucket[kept - 1])));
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
  if (attributes().empty() && !with_ids()) {
    Build<Bare>(observer);
  } else {
    Build<Attributed>(observer);
  }
  census_.undirected = is_symmetric();
  if (source_type() != destination_type()) census_.self_loops = 0;
}

template <typename Entry>
void IncomingEdges::Build(const ProgressObserver& observer) {
  // Reading the edges a few times more is quicker than writing the buckets to a disk.
  constexpr uint64_t kMaxWaves = 8;
  const uint64_t total = input_.sources.size() * (input_.undirected ? 2 : 1);
  const uint64_t wave = std::max(ArrayBudget::Room() / sizeof(Entry) / 10 * 9, total / kMaxWaves);
  Phase phase(observer, {"sorting " + name(), "edges", static_cast<int64_t>(total)});
  const Dealer dealer(input_, std::max<int>(0, std::bit_width(offsets_.size()) - kBucketBits));
  for (size_t begin = 0, end = 1; begin < kBuckets; begin = end++) {
    for (uint64_t size = dealer.SizeOf(begin); end < kBuckets && size + dealer.SizeOf(end) <= wave;)
      size += dealer.SizeOf(end++);
    Array<Entry> entries;
    std::vector<std::span<Entry>> buckets = dealer.Deal(begin, end, entries);
    if (end == kBuckets) {
      input_.sources = {};
      input_.destinations = {};
    }
    Append(buckets, phase);
  }
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
}

template <typename Entry>
void IncomingEdges::Append(std::vector<std::span<Entry>>& buckets, Phase& phase) {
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
  std::vector<uint64_t> starts = {sources_.size()};
  for (const std::span<Entry> bucket : buckets) starts.push_back(starts.back() + bucket.size());
  sources_.resize(starts.back());
  if constexpr (std::is_same_v<Entry, Attributed>) rows_.resize(starts.back());
  tbb::parallel_for(size_t{0}, buckets.size(), [&](size_t bucket) {
    uint64_t edge = starts[bucket];
    for (const Entry entry : buckets[bucket]) {
      if constexpr (std::is_same_v<Entry, Attributed>) rows_[edge] = RowOf(entry);
      sources_[edge++] = SourceOf(entry);
    }
  });
}

}  // namespace khop
