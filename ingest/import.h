#pragma once

#include <string>
#include <vector>

#include "ingest/store.h"

namespace khop {

struct ImportOptions {
  // Either a folder of .npy arrays or of edges.csv and nodes.csv, or the CSV files one by one.
  Path folder;
  std::vector<Path> edge_files;
  std::vector<Path> node_files;
  StoreOptions store;
};

struct ImportReport {
  Schema schema;
  // What was taken for what, and what became of the edges, a line each.
  std::vector<std::string> notes;
};

absl::StatusOr<ImportReport> Import(const ImportOptions& options);

}  // namespace khop
