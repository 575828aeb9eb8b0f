// The input is a letter for the call, and then the request's bytes. They take a server's steps, and
// the replies are compared with the shard's columns, which are read here in the plainest way.
#include <grpcpp/support/byte_buffer.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "proto/limits.h"
#include "proto/packing.h"
#include "sampler/gather.h"
#include "sampler/sample_spec.h"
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

// In seconds.
int64_t TimeOf(int edge) { return 1'700'000'000 + edge % 11; }

std::string Bundle() {
  std::string bundle = R"(@@graph.toml
[nodes]
user = { files = "users.csv" }
shop = {}
[edges]
knows = { files = "knows.csv", from = "user", to = "user", outgoing = true, neighbour_degrees = true }
visits = { files = "visits.csv", from = "user", to = "shop" }
@@users.csv
id,age,height
)";
  for (int user = 0; user < kUsers; ++user) {
    absl::StrAppend(&bundle, user, ",", user % 90, ",", user % 7, "\n");
  }
  bundle += "@@knows.csv\nsrc,dst,weight,time\n";
  for (int edge = 0; edge < 8 * kUsers; ++edge) {
    absl::StrAppend(&bundle, edge % kUsers, ",", edge * edge % 397, ",", edge % 5, ",",
                    TimeOf(edge), "\n");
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

// Reads the value at `next`, which moves past it.
template <typename T>
T Take(std::string_view bytes, size_t& next) {
  Require(next + sizeof(T) <= bytes.size(), "the replies hold all values");
  T value;
  std::memcpy(&value, &bytes[std::exchange(next, next + sizeof(T))], sizeof(T));
  return value;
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

template <typename Reply>
std::string Joined(const std::vector<Reply>& replies) {
  std::string joined;
  for (const Reply& reply : replies) joined += std::string(reply.data());
  return joined;
}

void CheckDestination(const StoredGraph& graph, int table, int64_t row, int64_t destination) {
  int index = 0;
  while (graph.schema().StoredRelation(index).table != table) ++index;
  const auto [first_row, sources] =
      EdgesOf(graph, graph.schema().StoredRelation(index), destination);
  Require(first_row <= row && row < first_row + std::ssize(sources),
          "an edge's destination has it");
}

void Check(const StoredGraph& graph, const rpc::GatherRequest& request,
           const std::vector<rpc::GatherReply>& replies) {
  const std::string joined = Joined(replies);
  size_t next = 0;
  for (const rpc::GatherRequest::Task& task : request.tasks()) {
    for (const int column : task.columns()) {
      for (const int64_t row : Unpacked(task.rows())) {
        if (column == kDestinationOfEdge) {
          CheckDestination(graph, task.table(), row, Take<int64_t>(joined, next));
          continue;
        }
        const std::string_view cell = CellAt(graph, task.table(), column, row);
        Require(joined.compare(next, cell.size(), cell) == 0, "gathered rows are as stored");
        next += cell.size();
      }
    }
  }
  Require(next == joined.size(), "nothing else is gathered");
}

// All of this graph's real numbers are float32.
double Reduced(const StoredGraph& graph, const rpc::ReduceRequest::Task& task,
               std::span<const int64_t> rows, size_t feature) {
  if (rows.empty()) return 0;
  std::vector<double> values;
  for (const int64_t row : rows) {
    size_t at = feature * sizeof(float);
    values.push_back(Take<float>(CellAt(graph, task.table(), task.column(), row), at));
  }
  if (task.reduction() == rpc::ReduceRequest::MIN) return std::ranges::min(values);
  if (task.reduction() == rpc::ReduceRequest::MAX) return std::ranges::max(values);
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  return task.reduction() == rpc::ReduceRequest::SUM ? sum : sum * (1.0 / rows.size());
}

void Check(const StoredGraph& graph, const rpc::ReduceRequest& request,
           const std::vector<rpc::ReduceReply>& replies) {
  const std::string joined = Joined(replies);
  size_t next = 0;
  for (const rpc::ReduceRequest::Task& task : request.tasks()) {
    const int64_t width = graph.schema().tables[task.table()].columns[task.column()].width;
    const std::vector<int64_t> rows = Unpacked(task.rows());
    for (size_t first = 0; const int64_t size : Unpacked(task.sizes())) {
      const auto group = std::span(rows).subspan(std::exchange(first, first + size), size);
      for (int64_t feature = 0; feature < width; ++feature) {
        const double expected = Reduced(graph, task, group, feature);
        Require(task.as_float64() ? Take<double>(joined, next) == expected
                                  : Take<float>(joined, next) == static_cast<float>(expected),
                "a group's result is that of its rows");
      }
    }
  }
  Require(next == joined.size(), "nothing else is reduced");
}

// The replies to one task, joined.
struct Sample {
  std::vector<int64_t> counts;
  std::vector<int64_t> sources;
  std::vector<int64_t> rows;
};

struct Edges {
  std::vector<int64_t> rows;
  std::vector<int64_t> sources;
};

// Those that a vertex's sample may hold.
Edges Eligible(const StoredGraph& graph, const rpc::SampleRequest::Task& task, int64_t vertex,
               const int64_t* time, const int64_t* partner) {
  using Request = rpc::SampleRequest;
  const Relation& relation = graph.schema().StoredRelation(task.relation());
  const bool has_times = graph.schema().tables[relation.table].FindColumn(kTimeColumn).has_value();
  const auto strategy = task.fanout() == kAllNeighbours ? Request::UNIFORM : task.strategy();
  const auto [first_row, sources] = EdgesOf(graph, relation, vertex);
  Edges edges;
  for (int64_t next = first_row; const int64_t source : sources) {
    const int64_t row = next++;
    const auto number = [&](std::string_view column, int64_t at) {
      return at < first_row ? 0 : NumberAt(graph, relation.table, column, at);
    };
    if ((time != nullptr && has_times && number(kTimeColumn, row) > *time) ||
        (strategy == Request::FROM_PARTNER && (partner == nullptr || source != *partner)) ||
        (strategy == Request::WEIGHT && number(kWeightColumn, row) == 0) ||
        (strategy == Request::IN_DEGREE &&
         number(kDegreeSumColumn, row) == number(kDegreeSumColumn, row - 1))) {
      continue;
    }
    edges.rows.push_back(row);
    edges.sources.push_back(source);
  }
  return edges;
}

void CheckTask(const StoredGraph& graph, const rpc::SampleRequest::Task& task, const Sample& sample,
               bool may_be_part) {
  const std::vector<int64_t> vertices = Unpacked(task.vertices());
  const std::vector<int64_t> times = Unpacked(task.times());
  const std::vector<int64_t> partners = Unpacked(task.partners());
  Require(may_be_part || sample.counts.size() == vertices.size(), "each vertex has a count");
  Require(sample.rows.size() == (task.with_edge_rows() ? sample.sources.size() : 0),
          "each edge has a row if that was asked for");
  const bool repeats = task.with_replacement() && task.fanout() != kAllNeighbours;
  size_t next = 0;
  for (size_t i = 0; i < sample.counts.size(); ++i) {
    const auto [rows, sources] =
        Eligible(graph, task, vertices[i], times.empty() ? nullptr : &times[i],
                 partners.empty() ? nullptr : &partners[i]);
    const uint64_t most = repeats && !rows.empty() ? task.fanout() : rows.size();
    Require(sample.counts[i] == std::min<uint64_t>(most, task.fanout()),
            "a count is the fanout or the degree");
    std::array<int, kUsers> unused{};
    for (const int64_t source : sources) ++unused[source];
    const size_t end = next + sample.counts[i] - (i == 0 ? task.skipped_edges() : 0);
    Require(end <= sample.sources.size() || (may_be_part && i + 1 == sample.counts.size()),
            "counted edges are sent");
    for (; next < std::min(end, sample.sources.size()); ++next) {
      Require(unused.at(sample.sources[next]) > 0,
              "edges are eligible, and drawn twice only if so asked");
      unused[sample.sources[next]] -= repeats ? 0 : 1;
      if (sample.rows.empty()) continue;
      const size_t edge = std::ranges::lower_bound(rows, sample.rows[next]) - rows.begin();
      Require(rows.at(edge) == sample.rows[next] && sources[edge] == sample.sources[next],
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
      : letter == 'r' || letter == 'R' ? Call<rpc::ReduceRequest, rpc::ReduceReply>(graph, bytes)
                                       : Call<rpc::SampleRequest, rpc::SampleReply>(graph, bytes);
  Require(status.ok() || absl::IsInvalidArgument(status) || absl::IsFailedPrecondition(status),
          "a bad request is blamed on its caller");
  return status;
}

std::string SampleCall(const SampleSpec& spec, const std::vector<int64_t>& vertices,
                       bool is_timed = false) {
  rpc::SampleRequest request;
  request.set_accepts_part(spec.fanout == kAllNeighbours);
  rpc::SampleRequest::Task& task = *request.add_tasks();
  task.set_relation(spec.relation);
  task.set_fanout(spec.fanout);
  task.set_key(7);
  task.set_with_edge_rows(true);
  task.set_skipped_edges(spec.relation == 1 && spec.fanout == kAllNeighbours ? 5 : 0);
  task.set_strategy(static_cast<rpc::SampleRequest::Strategy>(spec.strategy));
  task.set_with_replacement(spec.with_replacement);
  Pack<int64_t>(vertices, *task.mutable_vertices());
  if (spec.strategy == Strategy::kFromPartner) Pack<int64_t>(vertices, *task.mutable_partners());
  if (is_timed) {
    Pack<int64_t>(vertices, *task.mutable_contexts());
    Pack<int64_t>(std::vector(vertices.size(), TimeOf(5) * 1'000'000'000), *task.mutable_times());
  }
  return request.SerializeAsString();
}

std::string GatherCall(int table, const std::vector<int>& columns,
                       const std::vector<int64_t>& rows) {
  rpc::GatherRequest request;
  rpc::GatherRequest::Task& task = *request.add_tasks();
  task.set_table(table);
  task.mutable_columns()->Assign(columns.begin(), columns.end());
  Pack<int64_t>(rows, *task.mutable_rows());
  return request.SerializeAsString();
}

std::string ReduceCalls(const std::vector<int64_t>& rows) {
  rpc::ReduceRequest request;
  for (int reduction = 0; reduction < rpc::ReduceRequest::Reduction_ARRAYSIZE; ++reduction) {
    rpc::ReduceRequest::Task& task = *request.add_tasks();
    task.set_column(Served(true).schema().tables[0].ColumnIndex(kFeaturesColumn));
    task.set_reduction(static_cast<rpc::ReduceRequest::Reduction>(reduction));
    task.set_as_float64(reduction % 2 == 0);
    Pack<int64_t>(std::vector<int64_t>{1, 0, std::ssize(rows) - 1}, *task.mutable_sizes());
    Pack<int64_t>(rows, *task.mutable_rows());
  }
  return request.SerializeAsString();
}

std::vector<std::string> Seeds() {
  rpc::FindRequest find;
  for (const int64_t id : {0, 7, kUsers, -1}) find.add_ids(id);
  const std::vector<int64_t> held = {0, 1};
  std::vector<int64_t> some(20);
  std::iota(some.begin(), some.end(), 0);
  const int edges = Served(true).schema().relations[0].table;
  // Joined messages make one, with the tasks of both.
  std::vector<std::string> seeds = {
      "f" + find.SerializeAsString(),
      "g" + GatherCall(0, {0, 1}, held),
      "G" + GatherCall(0, {0, 1}, held),
      "g" + GatherCall(edges, {kDestinationOfEdge, 0}, some),
      "r" + ReduceCalls(some),
      "R" + ReduceCalls(held),
      "s" + SampleCall({.fanout = 3}, some) + SampleCall({}, some) + SampleCall({}, some, true),
      "S" + SampleCall({.fanout = 2}, held),
      "s" + SampleCall({.relation = 1, .fanout = 100}, {0}),
      "s" + SampleCall({.relation = 1}, {0}),
      "s" + SampleCall({.relation = 2, .fanout = 2, .strategy = Strategy::kWeight}, some)};
  for (int number = 0; number < rpc::SampleRequest::Strategy_ARRAYSIZE; ++number) {
    SampleSpec spec{.fanout = 3, .strategy = static_cast<Strategy>(number)};
    seeds.push_back("s" + SampleCall(spec, some) + SampleCall(spec, some, true));
    spec.with_replacement = true;
    if (spec.strategy <= Strategy::kInDegree) seeds.push_back("s" + SampleCall(spec, some, true));
  }
  return seeds;
}

}  // namespace

const Target kRequests{"requests", Seeds, Run};

}  // namespace khop::fuzz
