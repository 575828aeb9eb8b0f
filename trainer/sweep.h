#pragma once

#include <memory>

#include "absl/functional/function_ref.h"
#include "client/loader.h"
#include "trainer/ddp/group.h"

namespace khop {

// Options for going through seeds once, in their order, with each rank taking a share of each
// batch. A batch holds some megabytes, whether of the plan's one hop or else of its columns.
LoaderOptions SweepOptions(const Schema& schema, Plan plan, const Ranks& ranks);

absl::Status Sweep(std::shared_ptr<const Client> client, Seeds seeds, LoaderOptions options,
                   absl::FunctionRef<absl::Status(Batch&)> visit);

enum class Scope : uint8_t { kTraining, kAllVertices };

// Visits this rank's share of a vertex column, as stored. Uses the group, to fail on all ranks.
absl::Status SweepColumn(const std::shared_ptr<const Client>& client, std::string_view column,
                         Scope scope, Group& group,
                         absl::FunctionRef<void(std::span<std::byte>)> visit);

}  // namespace khop
