#include "ingest/import.h"

#include <algorithm>
#include <functional>

#include "ingest/csv_graph.h"
#include "ingest/npy_graph.h"

namespace khop {
namespace {

std::vector<Path> Existing(const Path& folder, std::initializer_list<std::string_view> names) {
  std::vector<Path> found;
  for (const std::string_view name : names) {
    std::error_code ignored;
    if (std::filesystem::exists(folder / name, ignored)) found.push_back(folder / name);
  }
  return found;
}

absl::StatusOr<InputGraph> ReadFolder(const Path& folder) {
  const std::vector<Path> edges = Existing(folder, {kNpyEdgeFile, "edges.csv", "edges.csv.gz"});
  const std::vector<Path> nodes = Existing(folder, {"nodes.csv", "nodes.csv.gz"});
  if (edges.empty()) {
    return Invalid(folder.native(), " is not a folder with ", kNpyEdgeFile,
                   " or edges.csv; name other files with --edges and --nodes");
  }
  for (const std::vector<Path>& rivals : {edges, nodes}) {
    if (rivals.size() < 2) continue;
    return Invalid("both ", rivals[0].native(), " and ", rivals[1].native(),
                   " exist; remove one, or name the files with --edges and --nodes");
  }
  return edges.front().extension() == ".npy" ? ReadNpyGraph(folder) : ReadCsvGraph(edges, nodes);
}

bool RunsOnlyUpwards(const InputGraph& graph) {
  const InputEdges& edges = graph.relations.front();
  const std::vector<UserId>& ids = graph.types.front().ids;
  const auto id_of = [&](InputRow row) { return ids[row]; };
  return !edges.sources.empty() &&
         std::ranges::equal(edges.sources, edges.destinations, std::less(), id_of, id_of);
}

}  // namespace

absl::StatusOr<ImportReport> Import(const ImportOptions& options) {
  KHOP_RETURN_IF_ERROR(GraphWriter::CheckDestination(options.store.out, options.store.if_exists));
  KHOP_ASSIGN_OR_RETURN(InputGraph input, options.folder.empty()
                                              ? ReadCsvGraph(options.edge_files, options.node_files)
                                              : ReadFolder(options.folder));
  ImportReport report{.notes = input.notes};
  const size_t listed = input.relations.front().sources.size();
  if (options.store.undirected) {
    report.notes.push_back(
        absl::StrCat(listed, " edges listed; each distinct pair is stored in both directions"));
  } else {
    report.notes.push_back(absl::StrCat(
        listed, " edges listed and stored as directed",
        RunsOnlyUpwards(input) ? "; all run from a lower id to a higher, so check whether you "
                                 "meant --undirected"
                               : ""));
  }
  KHOP_ASSIGN_OR_RETURN(report.schema, StoreGraph(std::move(input), options.store));
  return report;
}

}  // namespace khop
