#include "tests/fuzz/bundle.h"

#include <tbb/task_arena.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "ingest/import.h"
#include "ingest/sources/layouts.h"
#include "tests/fuzz/target.h"

namespace khop::fuzz {
namespace {

using namespace std::string_view_literals;

bool LiesIn(const Path& folder, const Path& path) {
  return path.native().starts_with((folder / "").native()) &&
         !absl::StrContains(path.native().substr(folder.native().size()), "..");
}

absl::Status Unpack(std::string_view bundle, const Path& folder) {
  for (const std::string_view file : absl::StrSplit(bundle, "@@", absl::SkipEmpty())) {
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(file, absl::MaxSplits('\n', 1));
    const Path path = folder / parts.first;
    if (!LiesIn(folder, path) || !std::ranges::all_of(parts.first, absl::ascii_isgraph)) {
      return Invalid("a file's name is not plain");
    }
    KHOP_RETURN_IF_ERROR(MakeFolders(path.parent_path()));
    KHOP_RETURN_IF_ERROR(WriteFile(path, parts.second));
  }
  return absl::OkStatus();
}

// A schema may name any file of the machine.
bool StaysIn(const Path& folder, const GraphSource& source) {
  Paths paths;
  const auto add = [&](const auto&... lists) {
    (paths.insert(paths.end(), lists.begin(), lists.end()), ...);
  };
  for (const VertexSource& type : source.types) {
    add(type.files, type.feature_files, type.label_files, type.train_files, type.val_files,
        type.test_files);
  }
  for (const EdgeSource& edges : source.relations) {
    add(edges.files, edges.feature_files, edges.weight_files, edges.time_files);
  }
  return std::ranges::all_of(paths, std::bind_front(LiesIn, folder));
}

absl::Status ImportFolder(const Path& folder, const StoreOptions& options) try {
  constexpr size_t kMaxVertices = 500;
  const Path schema = folder / "graph.toml";
  KHOP_ASSIGN_OR_RETURN(const GraphSource source,
                        FindSource(std::filesystem::exists(schema) ? schema : folder, {}));
  if (!StaysIn(folder, source)) return Invalid("the schema names a file outside the bundle");
  // With nowhere to spill to, a larger array throws.
  const ArrayBudget budget(size_t{16} << 20, folder / "no such folder");
  Words notes;
  KHOP_ASSIGN_OR_RETURN(InputGraph input, ReadGraph(source, {options.observer, notes}));
  for (const InputVertices& type : input.types) {
    if (type.ids.size() > kMaxVertices) return Invalid("the graph is too large to fuzz with");
  }
  return StoreGraph(std::move(input), options).status();
} catch (const std::system_error& error) {
  if (!absl::StartsWith(error.what(), "cannot spill")) throw;
  return Invalid(error.what());
}

constexpr std::string_view kPlain = R"(@@nodes.csv
id,age,score,label,split
10,31,0.5,cat,train
11,45,1e-3,dog,val
-12,7,-2.25,cat,test
13,0,true,,
@@edges.csv
src,dst,weight,time
10,11,0.5,2024-01-31T12:00:00.25Z
11,-12,2,1700000000
-12,-12,1,2023-06-01
)";

constexpr std::string_view kTyped = R"(@@graph.toml
undirected = true
[nodes]
paper = { files = "papers.tsv", label = "topics", list-separator = "|", missing = "mean" }
author = {}
[edges]
writes = { files = "writes.csv", from = "author", to = "paper", edge-features = ["share"] }
cites = { files = "cites.txt", from = "paper", to = "paper", unknown-ids = "drop" }
@@papers.tsv
id	pages	topics
p1	12	a|b
p2	NA	b
a long name of a paper	3	c
@@writes.csv
author,paper,share
"Q, ""R""",p1,0.5
s,p2,1
@@cites.txt
# a comment
p1 p2
p2  p9
)";

constexpr std::string_view kForSamplers = R"(@@graph.toml
edge-ids = true
neighbour-degrees = true
time-unit = "ms"
[nodes]
user = { files = "users.csv", node-weight = "visits" }
item = {}
[edges]
buys = { files = "edges.csv", from = "user", to = "item", reverse = true }
knows = { files = "edges.csv", from = "user", to = "user", outgoing = true }
@@users.csv
id,visits,time
1,0,5
2,1e-30,
3,7,2.5
@@edges.csv
src,dst,weight,time
1,2,0.5,3
3,2,0,1
2,1,4,9
)";

constexpr std::string_view kSpreadsheet = R"(@@graph.toml
decimal-comma = true
encoding = "cp1252"
null = ["NULL"]
missing = "zero"
time-format = "%d/%m/%Y"
[nodes.node]
files = "nodes.csv"
categorical = ["town"]
node-time = "born"
label = "income"
label-kind = "real"
repeated-ids = "last"
split-by-time = true
split-fractions = "0.5,0.25,0.25"
[edges.edge]
files = "edges.csv"
skip-lines = 1
@@nodes.csv
id;town;born;income
1;north;01/02/1990;1,5
2;south;28/02/2001;2,25
3;NULL;31/12/1969;0,5
4;north;05/05/2005;7
1;south;01/02/1991;3,5
@@edges.csv
A title
from;to
1;2
4;3
)";

constexpr std::string_view kMatrixMarket = R"(@@edges.mtx
%%MatrixMarket matrix coordinate real symmetric
% a comment
3 3 2
2 1 0.5
3 3 4
)";

constexpr std::string_view kKonect = R"(@@edges.txt
% asym positive
1 2 1 1000
2 3 5 2000
)";

constexpr std::string_view kIndexLists = R"(@@edges.csv
node_1,node_2
0,1
2,1
@@features.json
{"0": [0, 5], "1": [], "2": [3]}
@@labels.csv
id,target
0,1
1,0
2,1
@@train.txt
0
2
)";

constexpr std::string_view kGraphLearn = R"(@@node_table
id:int64	label:int32	feature:string
1	0	0.5:1
2	1	2:3
@@edge_table
src_id:int64	dst_id:int64	weight:float
2	1	1.0
)";

constexpr std::string_view kParts = R"(@@nodes/split=train/part-0.csv
id,x,label
1,"[1, 2]",0
@@nodes/split=test/part-0.csv
id,x,label
2,"[3, 4]",1
@@edges/part-0.csv
src,dst
2,1
)";

}  // namespace

ScratchFolder NewScratchFolder() {
  return Required(ScratchFolder::Create(std::filesystem::temp_directory_path() / "khop-fuzz-"));
}

absl::Status ImportBundle(std::string_view bundle, const Path& out, bool wide_edges) {
  const ScratchFolder folder = NewScratchFolder();
  KHOP_RETURN_IF_ERROR(Unpack(bundle, folder.path()));
  // One thread, so that an input always takes the same branches.
  return tbb::task_arena(1).execute(
      [&] { return ImportFolder(folder.path(), {.out = out, .wide_edges = wide_edges}); });
}

std::string Npy(std::string_view type, std::string_view shape, std::string_view data) {
  const std::string header =
      absl::StrCat("{'descr': '", type, "', 'fortran_order': False, 'shape': (", shape, "), }\n");
  const std::string length = {static_cast<char>(header.size()), 0};
  return absl::StrCat("\x93NUMPY\1\0"sv, length, header, data);
}

std::vector<std::string> SampleBundles() {
  std::vector<std::string> bundles;
  for (const std::string_view text : {kPlain, kTyped, kSpreadsheet, kMatrixMarket, kKonect,
                                      kIndexLists, kGraphLearn, kParts, kForSamplers}) {
    bundles.emplace_back(text);
  }
  bundles.push_back(absl::StrCat("@@edge_index.npy\n", Npy("|u1", "2, 3", "\0\1\2\1\2\0"sv),
                                 "@@x.npy\n", Npy("<f2", "3, 1", "\0\x3c\0\x38\0\0"sv), "@@y.npy\n",
                                 Npy(">i2", "3,", "\0\1\0\0\0\1"sv), "@@train_mask.npy\n",
                                 Npy("|b1", "3,", "\1\0\1"sv)));
  return bundles;
}

}  // namespace khop::fuzz
