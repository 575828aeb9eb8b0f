#include "ingest/sources/layouts.h"

#include <algorithm>

#include "ingest/sources/named_files.h"
#include "ingest/sources/ogb.h"
#include "ingest/sources/schema_file.h"
#include "ingest/tables/line_reader.h"
#include "ingest/tables/npy_file.h"

namespace khop {
namespace {

namespace fs = std::filesystem;

// The only file in a folder that is a whole graph, or else empty.
Path OnlyGraphIn(const Path& folder) {
  Words names = ListFolder(folder).value_or(Words());
  std::erase_if(names, [](const std::string& name) {
    const Path ending = WithoutCompression(name).extension();
    return ending != ".npz" && ending != ".mtx" && ending != ".toml";
  });
  return names.size() == 1 ? folder / names[0] : Path();
}

absl::StatusOr<GraphSource> SourceAt(const Path& path) {
  if (path.extension() == ".toml") return ReadSchemaFile(path);
  if (const std::optional<Path> root = FindOgbRoot(path)) return ReadOgbLayout(*root);
  GraphSource graph = PlainGraph();
  std::error_code ignored;
  if (fs::is_directory(path, ignored) || IsNpz(path)) {
    KHOP_RETURN_IF_ERROR(AddNamedFiles(path, graph.types[0], graph.relations[0], graph.notes));
    const Path only = graph.relations[0].files.empty() ? OnlyGraphIn(path) : Path();
    const VertexSource& named = graph.types[0];
    if (!only.empty() &&
        named.files.size() + named.feature_files.size() + named.label_files.size() == 0 &&
        !named.has_split_files()) {
      KHOP_ASSIGN_OR_RETURN(graph, SourceAt(only));
      graph.notes.insert(graph.notes.begin(), absl::StrCat(path.native(), ": took only ",
                                                           Quoted(only.filename().native())));
    }
  } else if (!path.empty()) {
    graph.relations[0].files = {path};
  }
  return graph;
}

}  // namespace

absl::StatusOr<GraphSource> FindSource(const Path& path, std::span<const Choice> choices) {
  KHOP_ASSIGN_OR_RETURN(GraphSource graph, SourceAt(path));
  for (const auto& [setting, values] : choices) {
    if (setting->name == "edges" && graph.relations[0].files == Paths{path}) {
      return Invalid("both ", path.native(),
                     " and --edges give edges; list all their files after --edges");
    }
    if (!setting->takes_files() || (graph.types.size() == 1 && graph.relations.size() == 1))
      continue;
    return Invalid("--", setting->name, " could be for any of the types or relations in ",
                   path.native(), "; name the files in a schema");
  }
  for (VertexSource& type : graph.types) {
    // Splits that the user asks for take the place of those in a folder.
    VertexSource asked;
    Apply(choices, asked);
    if (asked.draws_splits() || !asked.split.empty())
      type.train_files = type.val_files = type.test_files = {};
    Apply(choices, type);
    if (asked.count && !type.files.empty()) {
      return Invalid("both --num-nodes and ", type.files[0].native(),
                     " say which vertices there are; choose one");
    }
  }
  for (EdgeSource& relation : graph.relations) {
    Apply(choices, relation);
    if (!relation.files.empty()) continue;
    return Invalid(path.native(), " has no edges under a usual name, such as edges.csv or ",
                   "edge_index.npy; name the files with --edges and --nodes, or give a schema");
  }
  return graph;
}

}  // namespace khop
