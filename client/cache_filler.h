#pragma once

#include <memory>

#include "client/batch.h"
#include "client/row_cache.h"
#include "client/seed_source.h"

namespace khop {

// The batches that a cache is to serve.
struct Workload {
  const SeedSource& seeds;
  const Plan& plan;
  const Schedule& schedule;
  int64_t batches = 0;
};

// Fetches the remote rows that some trial batches touch most often, up to `max_bytes`. Returns
// null if the workload is too small to repay that, or reads no remote column.
absl::StatusOr<std::shared_ptr<const RowCache>> FillCache(Router& router, const Workload& workload,
                                                          size_t max_bytes);

}  // namespace khop
