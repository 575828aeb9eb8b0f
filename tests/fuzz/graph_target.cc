// The input is a serialised `Manifest`, a mark, and the values of every column of every chunk. They
// are stored under right checksums, since a checksum would otherwise stop every changed input.
#include <algorithm>

#include "absl/strings/str_split.h"
#include "graph/checksum.h"
#include "graph/graph_writer.h"
#include "graph/manifest.h"
#include "graph/stored_graph.h"
#include "proto/manifest.pb.h"
#include "tests/fuzz/bundle.h"
#include "tests/fuzz/target.h"
#include "tests/fuzz/walk.h"

namespace khop::fuzz {
namespace {

constexpr std::string_view kMagic = "KHOPGRF\n";
constexpr std::string_view kMark = "@@values";

std::string Seal(std::string_view manifest) {
  stored::ManifestFile file;
  file.set_format_version(kFormatVersion);
  file.set_manifest(manifest);
  file.set_fingerprint(Fingerprint(manifest));
  return absl::StrCat(kMagic, file.SerializeAsString());
}

void ForEachColumn(const Schema& schema, absl::FunctionRef<void(int table, int column)> visit) {
  for (int table = 0; table < schema.tables.size(); ++table) {
    for (int column = 0; column < schema.tables[table].columns.size(); ++column) {
      visit(table, column);
    }
  }
}

bool IsSmall(const Schema& schema) {
  constexpr int kChunks = 16;
  for (int chunk = 0; chunk < schema.chunks(); ++chunk) {
    if (ChunkLayout(schema.tables, chunk).blocks() > 2) return false;
  }
  return schema.chunks() <= kChunks;
}

// Zeros follow the last of `values`.
void Store(const Schema& schema, std::string_view values, const Path& path) {
  GraphWriter writer = Required(GraphWriter::Create(path, IfExists::kRefuse, schema));
  ChunkDraft draft;
  for (int chunk = 0; chunk < schema.chunks(); ++chunk) {
    draft.Reset(schema.tables, chunk);
    ForEachColumn(schema, [&](int table, int column) {
      const std::span<char> section = draft.Section<char>(table, column);
      values.remove_prefix(values.copy(section.data(), section.size()));
    });
    RequireOk(writer.Write(draft));
  }
  RequireOk(writer.Commit().status());
}

absl::Status Run(std::string_view input) {
  // A whole file, with whatever fingerprint it has.
  if (input.starts_with(kMagic)) return DecodeManifest(input).status();
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(input, absl::MaxSplits(kMark, 1));
  KHOP_ASSIGN_OR_RETURN(const Schema schema, DecodeManifest(Seal(parts.first)));
  const std::string encoded = EncodeManifest(schema);
  Require(EncodeManifest(Required(DecodeManifest(encoded))) == encoded, "a manifest reads back");
  if (!IsSmall(schema)) return Invalid("the graph is too large to fuzz with");
  const ScratchFolder folder = NewScratchFolder();
  Store(schema, parts.second, folder.path() / "graph");
  return WalkGraph(folder.path() / "graph");
}

std::string InputFor(const StoredGraph& graph) {
  stored::ManifestFile file;
  Require(file.ParseFromString(graph.manifest().substr(kMagic.size())), "a manifest parses");
  std::string input = absl::StrCat(file.manifest(), kMark);
  const Schema& schema = graph.schema();
  for (int chunk = 0; chunk < schema.chunks(); ++chunk) {
    ForEachColumn(schema, [&](int table, int column) {
      const Table& rows = schema.tables[table];
      input.append(reinterpret_cast<const char*>(graph.chunk(chunk).Section(table, column)),
                   rows.RowsIn(chunk) * rows.columns[column].row_bytes());
    });
  }
  return input;
}

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  for (bool is_wide = false; const std::string& bundle : SampleBundles()) {
    const ScratchFolder folder = NewScratchFolder();
    RequireOk(ImportBundle(bundle, folder.path() / "graph", is_wide = !is_wide));
    const auto graph = Required(StoredGraph::Open(folder.path() / "graph"));
    if (seeds.empty()) seeds.push_back(graph->manifest());
    seeds.push_back(InputFor(*graph));
  }
  return seeds;
}

}  // namespace

const Target kGraph{"graph", Seeds, Run};

}  // namespace khop::fuzz
