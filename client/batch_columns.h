#pragma once

#include "client/batch.h"
#include "client/router.h"

namespace khop {

// Fetches the plan's columns for a batch's vertices and edges, in one request to each shard.
absl::Status GatherColumns(Router& router, const Plan& plan, Batch& batch);

}  // namespace khop
