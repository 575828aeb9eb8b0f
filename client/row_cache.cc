#include "client/row_cache.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/cpu.h"

namespace khop {
namespace {

constexpr size_t kScanned = 8;

struct Hit {
  size_t index;
  size_t slot;
};

// The first slot that holds `row` or a later one. A batch's rows mostly ascend, so that is usually
// a few slots after `hint`.
inline size_t Seek(std::span<const Row> held, Row row, size_t hint) {
  if (held[hint + kScanned - 1] < row || (hint > 0 && held[hint - 1] >= row)) {
    return std::ranges::lower_bound(held, row) - held.begin();
  }
  size_t slot = hint;
  for (size_t i = 0; i < kScanned; ++i) slot += held[hint + i] < row ? 1 : 0;
  return slot;
}

void CopyHits(std::span<const Hit> hits, const std::byte* values, const GatherTarget& target) {
  constexpr size_t kAhead = 8;
  const size_t size = target.row_bytes;
  const size_t prefetched = std::min(size, 16 * kCacheLineBytes);
  for (size_t i = 0; i < hits.size(); ++i) {
    const Hit ahead = hits[std::min(i + kAhead, hits.size() - 1)];
    Prefetch(values + ahead.slot * size, prefetched);
    Prefetch(target.values + ahead.index * size, prefetched);
    std::memcpy(target.values + hits[i].index * size, values + hits[i].slot * size, size);
  }
}

}  // namespace

std::vector<GatherTarget> RowCache::Reserve(const Schema& schema, int table,
                                            std::span<const int> columns,
                                            std::span<const Row> rows) {
  shelves_.resize(schema.tables.size());
  Shelf& shelf = shelves_[table];
  shelf.rows.assign(rows.size() + kScanned, Row{std::numeric_limits<int64_t>::max()});
  std::ranges::copy(rows, shelf.rows.begin());
  shelf.values.resize(schema.tables[table].columns.size());
  std::vector<GatherTarget> targets;
  for (const int column : columns) {
    const size_t row_bytes = schema.tables[table].columns[column].row_bytes();
    targets.push_back({column, row_bytes, shelf.values[column].extend(rows.size() * row_bytes)});
  }
  return targets;
}

bool RowCache::Holds(ColumnRef ref) const {
  return ref.table < shelves_.size() && ref.column < shelves_[ref.table].values.size() &&
         !shelves_[ref.table].values[ref.column].empty();
}

void RowCache::Serve(int table, const Selection& selection, std::span<const GatherTarget> targets,
                     std::vector<RowRun>& misses) const {
  const Shelf& shelf = shelves_[table];
  std::array<Hit, 1024> hits;
  size_t count = 0;
  const auto copy_hits = [&] {
    for (const GatherTarget& target : targets) {
      CopyHits({hits.data(), count}, shelf.values[target.column].data(), target);
    }
    count = 0;
  };
  size_t slot = 0;
  for (const RowRun run : selection.runs) {
    for (size_t index = run.begin; index < run.begin + run.size; ++index) {
      slot = Seek(shelf.rows, selection.rows[index], slot);
      if (shelf.rows[slot] == selection.rows[index]) {
        hits[count++] = {index, slot};
        if (count == hits.size()) copy_hits();
      } else if (!misses.empty() && misses.back().begin + misses.back().size == index) {
        ++misses.back().size;
      } else {
        misses.push_back({index, 1});
      }
    }
  }
  copy_hits();
}

size_t RowCache::size_bytes() const {
  size_t bytes = 0;
  for (const Shelf& shelf : shelves_) {
    if (!shelf.rows.empty()) bytes += (shelf.rows.size() - kScanned) * kBytesPerKey;
    for (const Buffer<std::byte>& column : shelf.values) bytes += column.size();
  }
  return bytes;
}

}  // namespace khop
