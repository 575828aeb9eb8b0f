#pragma once

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "ingest/progress.h"
#include "ingest/tables/table_file.h"

namespace khop {

// Stores what was made of a block. These are called one at a time, in the table's order.
using Commit = absl::AnyInvocable<absl::Status()>;
// Threads call it at once, for different blocks.
using Convert = std::function<absl::StatusOr<Commit>(const Block&)>;

// Reads files and folders of part files as one table. `begin` sees each file before its rows; one
// without a header has that of the first. The error is always that of the earliest block.
absl::Status ScanTable(std::span<const Path> paths, const TableOptions& options,
                       const ProgressObserver& observer,
                       absl::FunctionRef<absl::StatusOr<Convert>(const TableInfo&)> begin);

}  // namespace khop
