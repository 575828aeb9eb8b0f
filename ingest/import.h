#pragma once

#include <string>
#include <vector>

#include "ingest/readers/context.h"
#include "ingest/sources/settings.h"
#include "ingest/store.h"

namespace khop {

inline constexpr size_t kMinImportMemory = size_t{128} << 20;

struct ImportOptions {
  // A folder in a known layout, an .npz archive, a schema file or a file of edges. May be empty.
  Path input;
  std::vector<Choice> choices;
  // Bounds private memory. With 0, it is half of what the process may have.
  size_t memory = 0;
  // Where the rest goes; by default, beside the graph.
  Path scratch;
  StoreOptions store;
};

struct ImportReport {
  StoreReport stored;
  // What was taken for what, and what was left out, a line each.
  std::vector<std::string> notes;
};

// The first half of an import. `StoreGraph` is the second.
absl::StatusOr<InputGraph> ReadGraph(const GraphSource& source, const ReadContext& context);

// One at a time in a process.
absl::StatusOr<ImportReport> Import(const ImportOptions& options);

}  // namespace khop
