#include "client/python/graph.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "client/batch_builder.h"
#include "client/cluster_stats.h"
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

nb::dict DescribeType(const Schema& schema, const VertexType& type) {
  const Table& table = schema.tables[type.table];
  const nb::dict columns;
  for (const Column& column : table.columns) {
    columns[column.name.c_str()] = nb::make_tuple(NameOf(column.type), column.width);
  }
  const nb::dict splits;
  for (const Split& split : type.splits)
    splits[split.name.c_str()] = schema.tables[split.table].rows();
  nb::list feature_names;
  for (const FeatureName& name : type.feature_names) feature_names.append(name.ToString());
  nb::dict described;
  described["name"] = type.name;
  described["count"] = table.rows();
  described["columns"] = columns;
  described["splits"] = splits;
  described["feature_names"] = feature_names;
  described["classes"] = type.classes;
  return described;
}

}  // namespace

Graph::Graph(const Source& source)
    : tracker_(source.tracker),
      access_(source.access),
      client_(std::make_unique<std::shared_ptr<const Client>>(Open(source))) {}

nb::dict Graph::Describe() const {
  const Schema& schema = client()->schema();
  nb::list types;
  for (const VertexType& type : schema.types) types.append(DescribeType(schema, type));
  nb::list relations;
  for (const Relation& relation : schema.relations) {
    relations.append(nb::make_tuple(schema.types[relation.source_type].name, relation.name,
                                    schema.types[relation.destination_type].name,
                                    schema.tables[relation.table].rows(), relation.DegreeColumn()));
  }
  nb::dict described;
  described["fingerprint"] = schema.fingerprint;
  described["types"] = types;
  described["relations"] = relations;
  return described;
}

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

Seeds Graph::SeedsOfIds(int type, const Ids& ids) const {
  return Ask([&](Router& router) {
    return WithIds(ids, [&](auto listed) { return Seeds::OfIds(router, type, listed); });
  });
}

Seeds Graph::SeedsOfSplit(int type, const std::optional<std::string>& split,
                          bool in_id_order) const {
  return Ask([&](Router& router) -> absl::StatusOr<Seeds> {
    KHOP_ASSIGN_OR_RETURN(Seeds seeds, split ? Seeds::OfSplit(router, type, *split)
                                             : Seeds::OfType(router.schema(), type));
    if (in_id_order) return seeds.InIdOrder(router);
    return seeds;
  });
}

NumpyArray Graph::LookUp(int type, const std::string& column, const Ids& ids) const {
  const Schema& schema = client()->schema();
  Check(CheckPlan(schema, {.columns = {{column, type}}}));
  Buffer<std::byte> values = Ask([&](Router& router) -> absl::StatusOr<Buffer<std::byte>> {
    KHOP_ASSIGN_OR_RETURN(const std::vector<Vertex> vertices,
                          WithIds(ids, [&](auto listed) { return FindIds(router, type, listed); }));
    return router.Read<std::byte>(schema.types[type].table, column, vertices);
  });
  return ToNumpy(ArrayOf(column, schema, {column, type}, values));
}

NumpyArray Graph::NumbersOf(const Seeds& seeds) const {
  Buffer<std::byte> numbers = Ask([&](Router& router) -> absl::StatusOr<Buffer<std::byte>> {
    const VertexType& type = router.schema().types[seeds.type()];
    if (!type.text_table) return router.Read<std::byte>(type.table, kIdColumn, seeds.listed());
    Buffer<std::byte> vertices;
    vertices.append(std::as_bytes(seeds.listed()));
    return vertices;
  });
  return ToNumpy({.rows = std::ssize(seeds.listed()), .bytes = &numbers});
}

std::vector<std::string> Graph::TextsOf(int type, const Integers& vertices) const {
  return Ask([&](Router& router) { return ReadIds(router, type, SpanOf<Vertex>(vertices)); });
}

nb::dict Graph::Sample(const Seeds& seeds, const ArrayOptions& options, uint64_t seed) const {
  const Schema& schema = client()->schema();
  const ArrayMaker maker = ValueOf(ArrayMaker::Create(schema, options));
  Batch batch = Ask([&](Router& router) -> absl::StatusOr<Batch> {
    KHOP_ASSIGN_OR_RETURN(Batch made, SampleOnce(router, seeds, maker.plan(), seed));
    maker.Attach(made);
    return made;
  });
  return Lender().Lend(batch);
}

}  // namespace khop::python
