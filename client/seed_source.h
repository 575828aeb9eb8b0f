#pragma once

#include "client/batch.h"
#include "client/router.h"
#include "sampler/schedule.h"

namespace khop {

// What an epoch goes through: `Seeds` or `EdgeSeeds`. Threads may share it.
class SeedSource {
 public:
  virtual ~SeedSource() = default;

  virtual int64_t size() const = 0;
  virtual bool has_times() const = 0;
  // Empties `batch` and puts in this rank's seeds for the step `batch.id`.
  virtual absl::Status Plant(const Schedule& schedule, Router& router, Batch& batch) const = 0;

 protected:
  // Empties `batch`, and puts the ordinals of the whole global batch into it. Shuffled ones ascend
  // by `row_of`, so that the slice of rank r lies mostly in shard r. Returns this rank's slice.
  template <typename RowOf>
  Slice Deal(const Schedule& schedule, const Schema& schema, RowOf row_of, Batch& batch) const {
    batch.Clear(schema.types.size());
    Buffer<int64_t>& ordinals = batch.seed_ordinals;
    schedule.GlobalBatch(size(), batch.id.epoch, batch.id.step, ordinals);
    if (schedule.shuffle) {
      std::ranges::sort(ordinals, {}, [&](int64_t each) { return std::pair(row_of(each), each); });
    }
    batch.global_size = std::ssize(ordinals);
    return schedule.ShareOf(batch.global_size);
  }

  template <typename T>
  static void KeepSlice(Slice slice, Buffer<T>& values) {
    std::shift_left(values.begin(), values.end(), slice.begin);
    values.resize(slice.end - slice.begin);
  }
};

}  // namespace khop
