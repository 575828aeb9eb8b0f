#pragma once

#include <span>
#include <vector>

#include "client/shard.h"
#include "sampler/gather.h"

namespace khop {

// Copies of some columns of some remote rows. It never changes once filled, so threads may share
// it.
class RowCache {
 public:
  // What a cached row takes beside its values.
  static constexpr size_t kBytesPerKey = sizeof(Row);

  // Makes room for `columns` of `rows`, which ascend. The caller fills the targets that it returns.
  std::vector<GatherTarget> Reserve(const Schema& schema, int table, std::span<const int> columns,
                                    std::span<const Row> rows);

  bool Holds(ColumnRef ref) const;

  // Writes the selected rows that it has to `targets`, all of which it holds, and appends the runs
  // of the others to `misses`.
  void Serve(int table, const Selection& selection, std::span<const GatherTarget> targets,
             std::vector<RowRun>& misses) const;

  size_t size_bytes() const;

 private:
  struct Shelf {
    // Ascending, and followed by a block of rows above all others.
    Buffer<Row> rows;
    // By column, and empty for one that is not held.
    std::vector<Buffer<std::byte>> values;
  };

  // By table.
  std::vector<Shelf> shelves_;
};

}  // namespace khop
