// The input's first line names a parser, and the rest is its text.
#include <algorithm>

#include "absl/strings/str_split.h"
#include "base/credentials_folder.h"
#include "client/batch.h"
#include "client/client.h"
#include "ingest/id_list.h"
#include "ingest/sources/schema_file.h"
#include "ingest/tables/parts.h"
#include "tests/fuzz/bundle.h"
#include "tests/fuzz/target.h"
#include "tracker/tracker.h"
#include "trainer/slurm.h"

namespace khop::fuzz {
namespace {

using namespace std::string_view_literals;

absl::Status Verdict(bool is_accepted) { return is_accepted ? absl::OkStatus() : Invalid("no"); }

// The only file of a folder, until the next call.
Path Save(std::string_view name, std::string_view content) {
  static const ScratchFolder kFolder = NewScratchFolder();
  static Path last;
  std::error_code ignored;
  std::filesystem::remove(std::exchange(last, kFolder.path() / name), ignored);
  RequireOk(WriteFile(last, content));
  return last;
}

absl::Status Address(std::string_view text) {
  KHOP_ASSIGN_OR_RETURN(const HostPort address, HostPort::Parse(text));
  const HostPort again = Required(HostPort::Parse(address.ToString()));
  Require(again.host == address.host && again.port == address.port, "an address reads back");
  Require(!IsLoopback(address.host) || !IsWildcard(address.host), "loopback is not everywhere");
  return absl::OkStatus();
}

absl::Status TrackerUri(std::string_view text) {
  KHOP_ASSIGN_OR_RETURN(const TrackerLocation location, ParseTrackerUri(text));
  Require(std::holds_alternative<HostPort>(location) == text.starts_with("grpc://"),
          "only grpc:// names a host");
  return absl::OkStatus();
}

absl::Status TrackerEntry(std::string_view text) {
  const Path folder = Save("server-0000000000000001.json", text).parent_path();
  const std::vector<rpc::ServerEntry> entries = Required(Tracker::Open(folder)->List());
  Require(entries.empty() || entries[0].incarnation() == 1, "an entry fits its file's name");
  return Verdict(!entries.empty());
}

absl::Status ShardOfShards(std::string_view text) {
  KHOP_ASSIGN_OR_RETURN(const ShardSpec shard, ShardSpec::Parse(text));
  Require(Required(ShardSpec::Parse(shard.ToString())) == shard, "a shard reads back");
  const Schema schema{.chunk_digests = std::vector<uint64_t>(64)};
  KHOP_ASSIGN_OR_RETURN(const ChunkRange range, schema.ChunksOf(shard));
  Require(range.begin < range.end && schema.all_chunks().Contains(range), "a shard has chunks");
  return absl::OkStatus();
}

absl::Status Fanouts(std::string_view text) {
  KHOP_ASSIGN_OR_RETURN(const std::vector<int64_t> fanouts, ParseFanouts(text));
  Require(Required(ParseFanouts(FormatFanouts(fanouts))) == fanouts, "fanouts read back");
  return absl::OkStatus();
}

absl::Status SlurmHosts(std::string_view text) {
  const std::optional<std::string> host = FirstHost(text);
  Require(!host || FirstHost(*host) == host, "a first host is a plain name");
  return Verdict(host.has_value());
}

absl::Status SlurmTasks(std::string_view text) {
  Require(!TasksOnNode(text, 3) || TasksOnNode(text, 0), "earlier nodes have tasks too");
  return Verdict(TasksOnNode(text, 0).has_value());
}

absl::Status Integer(std::string_view text) {
  int64_t value = 0;
  if (!ParseExactInteger(text, value)) return Verdict(false);
  Require(absl::StrCat(value) == text, "an exact integer prints as it was written");
  return absl::OkStatus();
}

absl::Status Real(std::string_view text) {
  double value = 0;
  const bool with_comma = ParseReal(text, true, value);
  return Verdict(ParseReal(text, false, value) || with_comma);
}

// The format, a bar, and the time.
absl::Status Time(std::string_view text) {
  const std::pair<std::string, std::string_view> parts =
      absl::StrSplit(text, absl::MaxSplits('|', 1));
  ParseTime(parts.second, {.time_unit = 1}, true).status().IgnoreError();
  KHOP_ASSIGN_OR_RETURN(const int64_t time,
                        ParseTime(parts.second, {.time_format = parts.first}, false));
  Require(time != kNoTime, "no time passes for a missing one");
  return absl::OkStatus();
}

void ConvertEveryWay(const Cells& cells) {
  Cells(cells).ToTexts();
  Cells(cells).ToTimes({}, "").IgnoreError();
  Cells lists = cells;
  lists.SplitLists('|');
  Require(lists.rows() == cells.rows(), "lists keep their rows");
  lists.ToReals("").IgnoreError();
}

absl::Status ReadTable(const Path& path, const TableOptions& options = {}) {
  // An array without columns has any number of rows.
  constexpr int kMaxBlocks = 4;
  KHOP_ASSIGN_OR_RETURN(const auto table, OpenPart({path}, options));
  for (int i = 0; i < kMaxBlocks; ++i) {
    KHOP_ASSIGN_OR_RETURN(const auto block, table->Next());
    if (block == nullptr) break;
    KHOP_RETURN_IF_ERROR(block->Decode());
    for (size_t column = 0; block->rows() > 0 && column < table->info().header.size(); ++column) {
      KHOP_ASSIGN_OR_RETURN(const Cells cells, block->Read(column));
      Require(cells.rows() == block->rows(), "each column has the block's rows");
      ConvertEveryWay(cells);
    }
  }
  return absl::OkStatus();
}

absl::Status IdList(std::string_view text) {
  const Path path = Save("ids.txt", text);
  for (const std::string& id : ReadIdList(path, true).value_or(Words())) RequireOk(Integer(id));
  return ReadIdList(path, false).status();
}

struct Parser {
  std::string_view name;
  absl::Status (*parse)(std::string_view text);
  std::vector<std::string> examples;
};

using Text = std::string_view;

const std::vector<Parser>& Parsers() {
  static const std::vector<Parser> kAll = {
      {"address", Address, {"localhost:80", "[::1]:5000", "0.0.0.0"}},
      {"uri", TrackerUri, {"grpc://127.0.0.1:1/", "file:///a", "a/b"}},
      {"entry", TrackerEntry, {R"({"incarnation": "1", "shards": 2, "leaseMs": 10000})"}},
      {"shard", ShardOfShards, {"1/2"}},
      {"local", [](Text text) { return LocalShards::Parse(text).status(); }, {"auto", "0,2"}},
      {"fanouts", Fanouts, {"15,all"}},
      {"hosts", SlurmHosts, {"rack[1-2]-n[03-08,11],login"}},
      {"tasks", SlurmTasks, {"2(x3),1"}},
      {"token",
       [](Text text) { return ParseToken(text, "it", Role::kServer).status(); },
       {" 0123456789abcdef0123456789abcdef\n"}},
      {"integer", Integer, {"-170"}},
      {"real", Real, {"+1.5e-3", "1,5", "N/A"}},
      {"time",
       Time,
       {"|2024-01-31T12:00:00.25+01:00", "|-1700000000.5", "%d/%m/%Y %H:%M|31/01/2024 12:00",
        "spreadsheet|45000,5"}},
      {"text",
       [](Text text) { return ReadTable(Save("t.csv", text)); },
       {"\xEF\xBB\xBFid,name,x\r\n1,\"a, \"\"b\"\"\",\"[1, 2]\"\r\n2,c,3|4\r\n",
        "# from\tto\n1\t2\n\n3\t4\n", "sep=;\na;b\n1,5;2024-01-31\n",
        "%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n",
        "% bip unweighted\n1 2\n"}},
      {"utf16",
       [](Text text) { return ReadTable(Save("t.csv", text), {.text = {.encoding = "utf-16"}}); },
       {std::string("\xFF\xFE"
                    "1\0,\0"
                    "2\0\n\0"sv)}},
      {"npy",
       [](Text text) { return ReadTable(Save("t.npy", text), {.shape = ArrayShape::kPairs}); },
       {Npy("<i4", "2, 1", "\1\0\0\0\2\0\0\0"sv), Npy(">f8", "1,", "\x3f\xf0\0\0\0\0\0\0"sv)}},
      {"json",
       [](Text text) { return ReadTable(Save("t.json", text)); },
       {R"({"17": [0, 5], "a": []})"}},
      {"ids", IdList, {"id\n7\n-3\n", "first\nsecond\n", "node_id,x\n1,2\n"}},
      {"schema",
       [](Text text) { return ReadSchemaFile(Save("t.toml", text)).status(); },
       {"header = true\n[nodes]\n\"a b\" = { num-nodes = 3, split-fractions = [0.5, 0.2, 0.1] }\n"
        "[edges.e]\nfiles = [\"e.csv\"]\nfrom = \"a b\"\ndelimiter = \"tab\"\n"}},
  };
  return kAll;
}

absl::Status Run(std::string_view input) {
  const std::pair<std::string_view, std::string> parts =
      absl::StrSplit(input, absl::MaxSplits('\n', 1));
  const auto parser = std::ranges::find(Parsers(), parts.first, &Parser::name);
  return parser == Parsers().end() ? Invalid("no such parser") : parser->parse(parts.second);
}

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  for (const Parser& parser : Parsers()) {
    for (const std::string& example : parser.examples) {
      seeds.push_back(absl::StrCat(parser.name, "\n", example));
    }
  }
  return seeds;
}

}  // namespace

const Target kParsers{"parsers", Seeds, Run};

}  // namespace khop::fuzz
