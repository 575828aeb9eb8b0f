#include "client/python/graph.h"

#include <algorithm>

#include "client/batch_builder.h"
#include "client/cluster_stats.h"
#include "client/python/inputs.h"
#include "client/times.h"
#include "client/user_ids.h"

namespace khop::python {
namespace {

std::shared_ptr<const Client> Open(const Source& source) {
  if (!source.tracker.empty()) {
    static const pid_t first_to_connect = getpid();
    if (getpid() != first_to_connect) {
      Check(Refused("cannot connect in a process that was forked after its parent connected; ",
                    "start processes by `spawn` or torchrun"));
    }
  }
  return ValueOf(
      Interruptibly([&](const std::stop_token& stop) { return Client::Open(source, stop); }),
      PyExc_FileNotFoundError);
}

// As a batch's `n_id` has them.
absl::StatusOr<Buffer<std::byte>> ReadNumbers(Router& router, int type,
                                              std::span<const Vertex> vertices) {
  const VertexType& stored = router.schema().types[type];
  if (!stored.text_table) return router.Read<std::byte>(stored.table, kIdColumn, vertices);
  Buffer<std::byte> numbers;
  numbers.append(std::as_bytes(vertices));
  return numbers;
}

int64_t CountIntegers(const Buffer<std::byte>& bytes) {
  return static_cast<int64_t>(bytes.size() / sizeof(int64_t));
}

}  // namespace

absl::StatusOr<std::vector<Vertex>> VerticesOf(Router& router, int type, const Ids& ids) {
  return WithIds(ids, [&](auto listed) { return FindIds(router, type, listed); });
}

Graph::Graph(const Source& source)
    : tracker_(source.tracker),
      access_(source.access),
      client_(std::make_unique<std::shared_ptr<const Client>>(Open(source))) {}

std::string Graph::Stats() const {
  if (tracker_.empty()) return R"({"servers": []})";
  return Ask([&](Router& /*router*/) { return ReadClusterStats(tracker_, access_); }).ToJson();
}

template <typename Counts>
NumpyArray Graph::FromUserTimes(const Counts& counts) const {
  const Schema& schema = client()->schema();
  Buffer<std::byte> bytes(counts.size() * sizeof(int64_t));
  auto* times = reinterpret_cast<int64_t*>(bytes.data());
  for (const auto count : std::span(counts.data(), counts.size())) {
    *times++ = ValueOf(FromUserTime(schema, count));
  }
  return ToNumpy({.rows = static_cast<int64_t>(counts.size()), .bytes = &bytes});
}
template NumpyArray Graph::FromUserTimes(const Integers&) const;
template NumpyArray Graph::FromUserTimes(const Reals&) const;

NumpyArray Graph::LookUp(int type, const std::string& column, const Ids& ids) const {
  const Schema& schema = client()->schema();
  Check(CheckPlan(schema, {.columns = {{column, type}}}));
  Buffer<std::byte> values = Ask([&](Router& router) -> absl::StatusOr<Buffer<std::byte>> {
    KHOP_ASSIGN_OR_RETURN(const std::vector<Vertex> vertices, VerticesOf(router, type, ids));
    return router.Read<std::byte>(schema.types[type].table, column, vertices);
  });
  return ToNumpy(ArrayOf(column, schema, {column, type}, values));
}

NumpyArray Graph::Members(int type, const std::optional<std::string>& split) const {
  Buffer<std::byte> numbers = Ask([&](Router& router) -> absl::StatusOr<Buffer<std::byte>> {
    KHOP_ASSIGN_OR_RETURN(const Seeds seeds, MembersOf(router, type, split, true));
    return ReadNumbers(router, type, seeds.listed());
  });
  return ToNumpy({.rows = CountIntegers(numbers), .bytes = &numbers});
}

std::vector<std::string> Graph::TextsOf(int type, const Integers& vertices) const {
  return Ask([&](Router& router) { return ReadIds(router, type, SpanOf<Vertex>(vertices)); });
}

nb::dict Graph::Sample(const Inputs& inputs, const ArrayOptions& options, uint64_t seed) const {
  const ArrayMaker maker = ValueOf(ArrayMaker::Create(client()->schema(), options));
  Batch batch = Ask([&](Router& router) -> absl::StatusOr<Batch> {
    KHOP_ASSIGN_OR_RETURN(Batch made, SampleOnce(router, *inputs.seeds, maker.plan(), seed));
    maker.Attach(made);
    return made;
  });
  return Lender().Lend(batch);
}

nb::dict Graph::Induce(const std::vector<Ids>& ids_by_type) const {
  const ArrayMaker maker = ValueOf(
      ArrayMaker::Create(client()->schema(), {.plan = {.induced = true}, .attributes = false}));
  Batch batch = Ask([&](Router& router) -> absl::StatusOr<Batch> {
    Batch made;
    made.Clear(router.schema().types.size());
    for (int type = 0; type < made.types.size(); ++type) {
      KHOP_ASSIGN_OR_RETURN(auto vertices, VerticesOf(router, type, ids_by_type.at(type)));
      std::ranges::sort(vertices);
      made.types[type].vertices.append({vertices.begin(), std::ranges::unique(vertices).begin()});
    }
    KHOP_RETURN_IF_ERROR(BatchBuilder(router, maker.plan()).Grow(made));
    maker.Attach(made);
    return made;
  });
  return Lender().Lend(batch);
}

NumpyArray Graph::Negatives(int relation, const Ids& ids, const NegativeOptions& options,
                            uint64_t seed) const {
  const Relation& stored = client()->schema().relations.at(relation);
  Buffer<std::byte> numbers = Ask([&](Router& router) -> absl::StatusOr<Buffer<std::byte>> {
    KHOP_ASSIGN_OR_RETURN(const auto sources, VerticesOf(router, stored.source_type, ids));
    const NegativeQuery query{relation, NegativesKey({.seed = seed}), 0, sources};
    KHOP_ASSIGN_OR_RETURN(const auto negatives, DrawNegatives(router, options, query));
    return ReadNumbers(router, stored.destination_type, negatives);
  });
  return ToNumpy({.rows = CountIntegers(numbers), .bytes = &numbers});
}

}  // namespace khop::python
