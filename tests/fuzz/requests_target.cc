// The input is a letter for the call, and then the request's bytes. They take a server's steps, and
// the replies are compared with the shard's columns, which are read here in the plainest way.
#include <grpcpp/support/byte_buffer.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "proto/limits.h"
#include "proto/packing.h"
#include "server/answers.h"
#include "server/request_checks.h"
#include "server/wire_checks.h"
#include "tests/fuzz/bundle.h"
#include "tests/fuzz/target.h"

namespace khop::fuzz {
namespace {

constexpr int kUsers = 400;
// More than one reply holds.
constexpr int kHubEdges = 140'000;

std::string Bundle() {
  std::string bundle = R"(@@graph.toml
[nodes]
user = { files = "users.csv" }
shop = {}
[edges]
knows = { files = "knows.csv", from = "user", to = "user" }
visits = { files = "visits.csv", from = "user", to = "shop" }
@@users.csv
id,age,height
)";
  for (int user = 0; user < kUsers; ++user) {
    absl::StrAppend(&bundle, user, ",", user % 90, ",", user % 7, "\n");
  }
  bundle += "@@knows.csv\nsrc,dst,weight\n";
  for (int edge = 0; edge < 8 * kUsers; ++edge) {
    absl::StrAppend(&bundle, edge % kUsers, ",", edge * edge % 397, ",", edge, "\n");
  }
  bundle += "@@visits.csv\nsrc,dst\n";
  for (int edge = 0; edge < kHubEdges; ++edge) absl::StrAppend(&bundle, edge % kUsers, ",0\n");
  return bundle;
}

// All of the graph, or a shard that lacks some rows.
const StoredGraph& Served(bool is_whole) {
  static const auto kGraphs = [] {
    const ScratchFolder folder = NewScratchFolder();
    const Path path = folder.path() / "graph";
    RequireOk(ImportBundle(Bundle(), path));
    return std::array{Required(StoredGraph::Open(path, {0, 2})), Required(StoredGraph::Open(path))};
  }();
  return *kGraphs[is_whole ? 1 : 0];
}

std::vector<int64_t> Unpacked(const rpc::Integers& packed) {
  const std::string bytes(packed.data());
  std::vector<int64_t> values(bytes.empty() ? 0 : bytes.size() / packed.width());
  for (size_t i = 0; i < values.size(); ++i) {
    std::memcpy(&values[i], &bytes[i * packed.width()], packed.width());
  }
  return values;
}

std::string_view CellAt(const StoredGraph& graph, int table, int column, int64_t row) {
  const Table& rows = graph.schema().tables[table];
  const int chunk = rows.ChunkOf(Row{row});
  Require(graph.range().Contains(chunk), "only rows of the shard are answered");
  const size_t size = rows.columns[column].row_bytes();
  const auto* const first =
      reinterpret_cast<const char*>(graph.chunk(chunk).Section(table, column));
  return {first + (row - rows.bounds[chunk]) * size, size};
}

int64_t NumberAt(const StoredGraph& graph, int table, std::string_view column, int64_t row) {
  const std::string_view cell =
      CellAt(graph, table, graph.schema().tables[table].ColumnIndex(column), row);
  int64_t number = 0;
  std::memcpy(&number, cell.data(), cell.size());
  return number;
}

void Check(const StoredGraph& graph, const rpc::FindRequest& request,
           const std::vector<rpc::FindReply>& replies) {
  int next = 0;
  for (const rpc::FindReply& reply : replies) {
    for (const int64_t vertex : reply.vertices()) {
      const int64_t id = request.ids(next++);
      const Table& vertices = graph.schema().VerticesOf(request.type());
      // Each type's ids count from 0.
      Require((vertex >= 0) == (id >= 0 && id < vertices.rows()), "exactly known ids are found");
      Require(vertex < 0 || NumberAt(Served(true), graph.schema().types[request.type()].table,
                                     kIdColumn, vertex) == id,
              "a found vertex has the id");
    }
  }
  Require(next == request.ids_size(), "each id is answered");
}

void Check(const StoredGraph& graph, const rpc::GatherRequest& request,
           const std::vector<rpc::GatherReply>& replies) {
  std::string expected;
  for (const rpc::GatherRequest::Task& task : request.tasks()) {
    for (const int column : task.columns()) {
      for (const int64_t row : Unpacked(task.rows())) {
        expected += CellAt(graph, task.table(), column, row);
      }
    }
  }
  absl::Cord joined;
  for (const rpc::GatherReply& reply : replies) joined.Append(reply.data());
  Require(joined == expected, "gathered rows are as stored");
}

// A vertex's incoming edges.
struct Incoming {
  int64_t first_row = 0;
  std::span<const uint32_t> sources;
};

Incoming EdgesOf(const StoredGraph& graph, const Relation& relation, int64_t vertex) {
  const int table = graph.schema().types[relation.destination_type].table;
  const int chunk = graph.schema().tables[table].ChunkOf(Row{vertex});
  const int64_t end = NumberAt(graph, table, relation.EndsColumn(), vertex);
  const int64_t begin = vertex == graph.schema().tables[table].bounds[chunk]
                            ? 0
                            : NumberAt(graph, table, relation.EndsColumn(), vertex - 1);
  const Table& edges = graph.schema().tables[relation.table];
  const auto* const sources = reinterpret_cast<const uint32_t*>(
      graph.chunk(chunk).Section(relation.table, edges.ColumnIndex(kSourceColumn)));
  return {edges.bounds[chunk] + begin, {sources + begin, sources + end}};
}

// The replies to one task, joined.
struct Sample {
  std::vector<int64_t> counts;
  std::vector<int64_t> sources;
  std::vector<int64_t> rows;
};

void CheckTask(const StoredGraph& graph, const rpc::SampleRequest::Task& task, const Sample& sample,
               bool may_be_part) {
  const std::vector<int64_t> vertices = Unpacked(task.vertices());
  Require(may_be_part || sample.counts.size() == vertices.size(), "each vertex has a count");
  Require(sample.rows.size() == (task.with_edge_rows() ? sample.sources.size() : 0),
          "each edge has a row if that was asked for");
  size_t next = 0;
  for (size_t i = 0; i < sample.counts.size(); ++i) {
    const auto [first_row, stored] =
        EdgesOf(graph, graph.schema().relations[task.relation()], vertices[i]);
    Require(sample.counts[i] == std::min<uint64_t>(stored.size(), task.fanout()),
            "a count is the fanout or the degree");
    std::array<int, kUsers> unused{};
    for (const uint32_t source : stored) ++unused[source];
    const size_t end = next + sample.counts[i] - (i == 0 ? task.skipped_edges() : 0);
    Require(end <= sample.sources.size() || (may_be_part && i + 1 == sample.counts.size()),
            "counted edges are sent");
    for (; next < std::min(end, sample.sources.size()); ++next) {
      Require(unused.at(sample.sources[next])-- > 0, "edges exist, and none is drawn twice");
      Require(sample.rows.empty() || stored[sample.rows[next] - first_row] == sample.sources[next],
              "an edge's row holds its source");
    }
  }
  Require(next == sample.sources.size(), "sent edges are counted");
}

void Check(const StoredGraph& graph, const rpc::SampleRequest& request,
           const std::vector<rpc::SampleReply>& replies) {
  std::vector<Sample> samples(request.tasks_size());
  const auto append = [](std::vector<int64_t>& values, const rpc::Integers& packed) {
    const std::vector<int64_t> more = Unpacked(packed);
    values.insert(values.end(), more.begin(), more.end());
  };
  for (const rpc::SampleReply& reply : replies) {
    Sample& sample = samples.at(reply.task());
    append(sample.counts, reply.counts());
    append(sample.sources, reply.neighbours());
    append(sample.rows, reply.edge_rows());
  }
  const bool is_part = !replies.empty() && replies.back().ends_early();
  Require(!is_part || request.accepts_part(), "only a call that accepts a part ends early");
  size_t edges = 0;
  for (int task = 0; task < request.tasks_size(); ++task) {
    CheckTask(graph, request.tasks(task), samples[task], is_part && task >= replies.back().task());
    edges += samples[task].sources.size();
  }
  Require(edges <= kMaxCallEdges, "a call keeps to its limit");
}

template <typename Request, typename Reply>
absl::Status Call(const StoredGraph& graph, std::string_view bytes) {
  // The network cuts a request anywhere.
  const size_t half = bytes.size() / 2;
  const std::array slices = {grpc::Slice(bytes.data(), half),
                             grpc::Slice(bytes.data() + half, bytes.size() - half)};
  Request request;
  KHOP_RETURN_IF_ERROR(ParseRequest(grpc::ByteBuffer(slices.data(), slices.size()), request));
  KHOP_RETURN_IF_ERROR(CheckRequest(graph, request));
  Require(BytesToAnswer(graph.schema(), request) <= kMaxCallBytes, "an answer's memory is bounded");
  std::vector<Reply> replies;
  bool has_ended = false;
  KHOP_RETURN_IF_ERROR(Answer(graph, request, [&](const Reply& reply, bool is_last) {
    Require(!std::exchange(has_ended, is_last), "nothing follows the last reply");
    replies.push_back(reply);
    return absl::OkStatus();
  }));
  Check(graph, request, replies);
  return absl::OkStatus();
}

// A capital letter calls the shard.
absl::Status Run(std::string_view input) {
  const char letter = input.empty() ? '\0' : input.front();
  const StoredGraph& graph = Served(std::islower(static_cast<unsigned char>(letter)) != 0);
  const std::string_view bytes = input.substr(input.empty() ? 0 : 1);
  const absl::Status status =
      letter == 'f' || letter == 'F'   ? Call<rpc::FindRequest, rpc::FindReply>(graph, bytes)
      : letter == 'g' || letter == 'G' ? Call<rpc::GatherRequest, rpc::GatherReply>(graph, bytes)
                                       : Call<rpc::SampleRequest, rpc::SampleReply>(graph, bytes);
  Require(status.ok() || absl::IsInvalidArgument(status) || absl::IsFailedPrecondition(status),
          "a bad request is blamed on its caller");
  return status;
}

std::string SampleCall(int relation, int64_t fanout, const std::vector<int64_t>& vertices) {
  rpc::SampleRequest request;
  request.set_accepts_part(fanout == kAllNeighbours);
  rpc::SampleRequest::Task& task = *request.add_tasks();
  task.set_relation(relation);
  task.set_fanout(fanout);
  task.set_key(7);
  task.set_with_edge_rows(true);
  task.set_skipped_edges(relation == 1 && fanout == kAllNeighbours ? 5 : 0);
  Pack<int64_t>(vertices, *task.mutable_vertices());
  return request.SerializeAsString();
}

std::vector<std::string> Seeds() {
  rpc::FindRequest find;
  for (const int64_t id : {0, 7, kUsers, -1}) find.add_ids(id);
  rpc::GatherRequest gather;
  rpc::GatherRequest::Task& task = *gather.add_tasks();
  task.add_columns(0);
  task.add_columns(1);
  const std::vector<int64_t> held = {0, 1};
  Pack<int64_t>(held, *task.mutable_rows());
  std::vector<int64_t> some(20);
  std::iota(some.begin(), some.end(), 0);
  // Joined messages make one, with the tasks of both.
  return {"f" + find.SerializeAsString(),
          "g" + gather.SerializeAsString(),
          "G" + gather.SerializeAsString(),
          "s" + SampleCall(0, 3, some) + SampleCall(0, kAllNeighbours, some),
          "S" + SampleCall(0, 2, held),
          "s" + SampleCall(1, 100, {0}),
          "s" + SampleCall(1, kAllNeighbours, {0})};
}

}  // namespace

const Target kRequests{"requests", Seeds, Run};

}  // namespace khop::fuzz
