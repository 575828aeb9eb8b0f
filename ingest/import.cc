#include "ingest/import.h"

#include <tbb/task_arena.h>

#include <algorithm>
#include <deque>

#include "base/resources.h"
#include "ingest/readers/edge_reader.h"
#include "ingest/readers/vertex_reader.h"
#include "ingest/sources/layouts.h"

namespace khop {
namespace {

Path NearestFolderAbove(const Path& path) {
  std::error_code ignored;
  Path folder = std::filesystem::absolute(path / "", ignored).parent_path().parent_path();
  while (!std::filesystem::is_directory(folder, ignored) && folder.has_relative_path())
    folder = folder.parent_path();
  return folder;
}

}  // namespace

absl::StatusOr<InputGraph> ReadGraph(const GraphSource& source, const ReadContext& context) {
  std::deque<VertexReader> types;
  for (const VertexSource& type : source.types) types.emplace_back(type, context);
  const auto unlisted = [&](int type) {
    return source.types[type].files.empty() ? &types[type].ids() : nullptr;
  };
  for (const EdgeSource& edges : source.relations) {
    KHOP_RETURN_IF_ERROR(
        DeclareVertices(edges, unlisted(edges.source_type), unlisted(edges.destination_type)));
  }
  for (VertexReader& type : types) KHOP_RETURN_IF_ERROR(type.ReadTables());
  InputGraph graph;
  for (const EdgeSource& edges : source.relations) {
    KHOP_ASSIGN_OR_RETURN(graph.relations.emplace_back(),
                          ReadEdges(edges, types[edges.source_type].ids(),
                                    types[edges.destination_type].ids(), context));
  }
  for (VertexReader& type : types) {
    KHOP_ASSIGN_OR_RETURN(graph.types.emplace_back(), std::move(type).Finish(types.size() == 1));
  }
  return graph;
}

absl::StatusOr<ImportReport> Import(const ImportOptions& options) {
  // What is not in arrays: libraries, METIS, and each thread's blocks and chunk.
  constexpr size_t kBaseBytes = size_t{96} << 20;
  constexpr size_t kBytesPerThread = size_t{32} << 20;
  KHOP_RETURN_IF_ERROR(GraphWriter::CheckDestination(options.store.out, options.store.if_exists));
  GraphWriter::RemoveAbandonedDrafts(options.store.out);
  KHOP_ASSIGN_OR_RETURN(const GraphSource source, FindSource(options.input, options.choices));
  const size_t memory =
      std::max(kMinImportMemory, options.memory != 0 ? options.memory : AvailableMemory() / 2);
  const int threads = std::min<size_t>(memory / (4 * kBytesPerThread), AvailableCores());
  const ArrayBudget budget(
      std::max(memory - kBaseBytes - threads * kBytesPerThread, memory / 8),
      options.scratch.empty() ? NearestFolderAbove(options.store.out) : options.scratch);
  return tbb::task_arena(threads).execute([&]() -> absl::StatusOr<ImportReport> {
    ImportReport report{.notes = source.notes};
    KHOP_ASSIGN_OR_RETURN(InputGraph input,
                          ReadGraph(source, {options.store.observer, report.notes}));
    KHOP_ASSIGN_OR_RETURN(report.stored, StoreGraph(std::move(input), options.store));
    return report;
  });
}

}  // namespace khop
