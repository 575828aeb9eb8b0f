#include "ingest/sources/named_files.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/str_join.h"
#include "ingest/tables/npy_file.h"

namespace khop {

GraphSource PlainGraph() {
  GraphSource graph;
  graph.types.emplace_back().name = "node";
  graph.relations.emplace_back().name = "edge";
  return graph;
}

absl::Status AddNamedFiles(const Path& folder, VertexSource& vertices, EdgeSource& edges,
                           Words& notes) {
  constexpr size_t kMaxListed = 12;
  const std::string split = "(ing|idation|id)?(_?(idx|index|indices|ids|masks?|table|nodes))?";
  const std::vector<std::pair<std::string, Paths*>> parts = {
      {"edges?([-_]?(index|table|list))?", &edges.files},
      {"edge[-_]?(attr|feats?|features)", &edges.feature_files},
      {"edge[-_]?weights?", &edges.weight_files},
      {"edge[-_]?times?", &edges.time_files},
      {"nodes|vertices|node_table", &vertices.files},
      {"x|(node[-_]?)?(feats?|features)", &vertices.feature_files},
      {"y|(node[-_]?)?labels?", &vertices.label_files},
      {"train" + split, &vertices.train_files},
      {"val" + split, &vertices.val_files},
      {"test" + split, &vertices.test_files}};
  const std::string endings =
      R"((\.(csv|tsv|txt|dat|mtx|json|npy|parquet|pq))?(\.(gz|zstd?|bz2))?)";
  KHOP_ASSIGN_OR_RETURN(const Words names, IsNpz(folder) ? ListNpz(folder) : ListFolder(folder));
  if (IsNpz(folder) && std::ranges::contains(names, "format.npy")) {
    return Invalid(folder.native(), " is a SciPy matrix; save it with scipy.io.mmwrite");
  }
  Words others;
  for (const std::string& name : names) {
    const auto part = std::ranges::find_if(parts, [&](const auto& each) {
      return RE2::FullMatch(name, absl::StrCat("(?i)(", each.first, ")", endings));
    });
    if (part == parts.end()) {
      if (!name.starts_with('.')) others.push_back(Quoted(name));
      if (others.size() < kMaxListed) continue;
      others.resize(kMaxListed);
      others.back() = "and more";
    } else if (part->second->empty()) {
      part->second->push_back(folder / name);
    } else {
      return Invalid("both ", part->second->front().native(), " and ", (folder / name).native(),
                     " exist; move one away, or name the files with --edges and --nodes");
    }
  }
  if (!others.empty())
    notes.push_back(absl::StrCat(folder.native(), ": passed over ", absl::StrJoin(others, " ")));
  return absl::OkStatus();
}

}  // namespace khop
