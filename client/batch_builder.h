#pragma once

#include <memory>

#include "client/seed_source.h"

namespace khop {

// Grows a batch from its seeds, hop by hop. It reuses its buffers, so each thread needs its own.
class BatchBuilder {
 public:
  // `plan` has passed `CheckPlan`, and for seeds with times `CheckTimedPlan`. Both must outlive the
  // builder.
  BatchBuilder(Router& router, const Plan& plan);
  ~BatchBuilder();

  // `batch` holds its id and its seeds.
  absl::Status Grow(Batch& batch);

 private:
  class Hops;

  std::unique_ptr<Hops> hops_;
};

absl::Status CheckPlan(const Schema& schema, const Plan& plan, const SeedSource& seeds);

// One batch of all the seeds, in their order.
absl::StatusOr<Batch> SampleOnce(Router& router, const SeedSource& seeds, const Plan& plan,
                                 uint64_t seed = 0);

}  // namespace khop
