#pragma once

#include <span>
#include <vector>

#include "client/shard.h"

namespace khop {

struct ReduceQuery {
  ColumnRef column;
  Reduction reduction = Reduction::kMean;
  // Their results are float32.
  Groups groups;
};

// Deals the groups of a reduction out to shards. A group that lies in one shard and fits a call is
// finished there. The others come back in parts, which are joined here.
class GroupDeal {
 public:
  // Shard i holds the rows from `ends[i - 1]` up to `ends[i]`, among which are all of the query's.
  // The tasks are valid until the next deal.
  std::vector<std::vector<ReduceTask>> Deal(const ReduceQuery& query, size_t width,
                                            std::span<const int64_t> ends);
  // Once the tasks are done.
  void Join();

 private:
  struct Hand {
    Buffer<int64_t> sizes;
    Buffer<Row> rows;
    Buffer<std::byte*> results;

    void Add(std::span<const Row> group, std::byte* result);
  };
  struct Share {
    Hand whole;
    Hand parts;
    // The place of each part among all.
    Buffer<size_t> places;
    // Of the group that is being dealt.
    Buffer<Row> rows;
  };
  struct Split {
    size_t parts;
    int64_t rows;
    float* result;
  };

  void DealParts(std::span<const Row> group, std::byte* result, std::span<const int64_t> ends);

  Reduction reduction_{};
  size_t width_ = 0;
  std::vector<Share> shares_;
  std::vector<Split> splits_;
  size_t parts_ = 0;
  Buffer<double> values_;
};

}  // namespace khop
