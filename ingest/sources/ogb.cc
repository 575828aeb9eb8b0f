#include "ingest/sources/ogb.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "ingest/sources/named_files.h"
#include "ingest/tables/parts.h"

namespace khop {
namespace {

using Counts = std::vector<std::pair<std::string, int64_t>>;

// With whichever ending exists, or else empty.
Path Existing(const Path& stem,
              std::initializer_list<const char*> endings = {"", ".csv.gz", ".csv"}) {
  for (const char* const ending : endings) {
    std::error_code ignored;
    if (std::filesystem::exists(stem.native() + ending, ignored)) return stem.native() + ending;
  }
  return {};
}

// The one row of a table of vertex counts, under its header if it has one.
absl::StatusOr<Counts> ReadCounts(const Path& path, bool has_header) {
  KHOP_ASSIGN_OR_RETURN(const auto file, OpenPart({path}, {.text = {.header = has_header}}));
  KHOP_ASSIGN_OR_RETURN(const auto block, file->Next());
  if (block != nullptr) KHOP_RETURN_IF_ERROR(block->Decode());
  if (block == nullptr || block->rows() != 1) {
    return Invalid(path.native(),
                   " should have one row; import reads one graph, not a set of them");
  }
  Counts counts;
  for (const std::string& name : file->info().header) {
    KHOP_ASSIGN_OR_RETURN(Cells cells, block->Read(counts.size()));
    cells.ToTexts();
    int64_t& count = counts.emplace_back(name, 0).second;
    if (!ParseExactInteger(cells.texts[0], count) || count < 0) {
      return cells.At(0, Invalid(Quoted(cells.texts[0]), " is not a count"));
    }
  }
  return counts;
}

class OgbReader {
 public:
  explicit OgbReader(const Path& root) : raw_(root / "raw"), splits_(root / "split") {}

  absl::StatusOr<GraphSource> Read() && {
    KHOP_RETURN_IF_ERROR(ChooseSplits());
    const Path dictionary = Existing(raw_ / "num-node-dict");
    KHOP_RETURN_IF_ERROR(dictionary.empty() ? ReadPlain() : ReadTyped(dictionary));
    for (VertexSource& type : graph_.types) {
      type.header = false;
      type.match = Match::kRows;
    }
    for (EdgeSource& relation : graph_.relations) {
      relation.header = false;
      relation.needs_direction = true;
    }
    graph_.notes = std::move(notes_);
    return std::move(graph_);
  }

 private:
  absl::Status ChooseSplits() {
    if (Existing(splits_, {""}).empty()) return absl::OkStatus();
    KHOP_ASSIGN_OR_RETURN(Words names, ListFolder(splits_));
    std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
    if (names.size() > 1) {
      notes_.push_back(
          absl::StrCat(splits_.native(), ": took the first of ", names.size(),
                       " splits; name another with --train-ids, --val-ids and --test-ids"));
    }
    if (!names.empty()) splits_ /= names.front();
    return absl::OkStatus();
  }

  absl::Status Add(const Path& folder, VertexSource& vertices, EdgeSource& edges) {
    if (Existing(folder, {""}).empty()) return absl::OkStatus();
    return AddNamedFiles(folder, vertices, edges, notes_);
  }

  absl::Status ReadPlain() {
    graph_ = PlainGraph();
    // The largest data sets come as archives.
    for (const Path& folder : {raw_, raw_ / "data.npz", raw_ / "node-label.npz", splits_}) {
      KHOP_RETURN_IF_ERROR(Add(folder, graph_.types[0], graph_.relations[0]));
    }
    const Path listed = Existing(raw_ / "num-node-list");
    KHOP_ASSIGN_OR_RETURN(
        const Counts counts,
        ReadCounts(listed.empty() ? raw_ / "data.npz/num_nodes_list" : listed, false));
    graph_.types[0].count = counts.at(0).second;
    return absl::OkStatus();
  }

  absl::Status ReadTyped(const Path& dictionary) {
    KHOP_ASSIGN_OR_RETURN(const Counts counts, ReadCounts(dictionary, true));
    for (const auto& [name, count] : counts) {
      VertexSource& type = graph_.types.emplace_back();
      type.name = name;
      type.count = count;
      EdgeSource unused;
      for (const Path& folder : {raw_ / "node-feat", raw_ / "node-label", splits_}) {
        KHOP_RETURN_IF_ERROR(Add(folder / Path(name).filename(), type, unused));
      }
    }
    KHOP_ASSIGN_OR_RETURN(const Words folders, ListFolder(raw_ / "relations"));
    for (const std::string& folder : folders) {
      if (!folder.starts_with('.')) KHOP_RETURN_IF_ERROR(AddRelation(raw_ / "relations" / folder));
    }
    return absl::OkStatus();
  }

  absl::Status AddRelation(const Path& folder) {
    const Words triple = absl::StrSplit(folder.filename().native(), "___");
    const auto type_of = [this](const std::string& name) -> int {
      return std::ranges::find(graph_.types, name, &VertexSource::name) - graph_.types.begin();
    };
    if (triple.size() != 3 ||
        std::max(type_of(triple[0]), type_of(triple[2])) == graph_.types.size()) {
      return Invalid(folder.native(), " is not named TYPE___RELATION___TYPE");
    }
    const bool taken = std::ranges::contains(graph_.relations, triple[1], &EdgeSource::name);
    EdgeSource& relation = graph_.relations.emplace_back();
    relation.name = taken ? folder.filename().native() : triple[1];
    relation.source_type = type_of(triple[0]);
    relation.destination_type = type_of(triple[2]);
    VertexSource unused;
    return Add(folder, unused, relation);
  }

  Path raw_;
  Path splits_;
  GraphSource graph_;
  Words notes_;
};

}  // namespace

std::optional<Path> FindOgbRoot(const Path& path) {
  if (path.empty()) return std::nullopt;
  const Path above = (path / "..").lexically_normal();
  std::error_code ignored;
  Path root = std::filesystem::equivalent(above / "raw", path, ignored) ? above : path;
  for (const char* const sign : {"num-node-list", "num-node-dict", "data.npz"}) {
    if (!Existing(root / "raw" / sign).empty()) return root;
  }
  return std::nullopt;
}

absl::StatusOr<GraphSource> ReadOgbLayout(const Path& root) { return OgbReader(root).Read(); }

}  // namespace khop
