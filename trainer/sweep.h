#pragma once

#include <memory>

#include "absl/functional/function_ref.h"
#include "client/loader.h"
#include "trainer/ranks.h"

namespace khop {

// Options for going through seeds once, in their order, with each rank taking a share of each
// batch. A batch holds some megabytes, whether of the plan's one hop or else of its columns.
LoaderOptions SweepOptions(const Schema& schema, Plan plan, const Ranks& ranks);

absl::Status Sweep(std::shared_ptr<const Client> client, Seeds seeds, LoaderOptions options,
                   absl::FunctionRef<absl::Status(Batch&)> visit);

}  // namespace khop
