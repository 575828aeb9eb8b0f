#pragma once

#include <string>

#include "cli/progress_bar.h"
#include "ingest/store.h"

namespace khop {

// Shows each phase with its rate. `bar` must outlive the result.
ProgressObserver DisplayImport(ProgressBar& bar);

// The stored graph, and what became of the listed edges.
std::string FormatImport(const StoreReport& report);

}  // namespace khop
