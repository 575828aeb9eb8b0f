#include "client/python/operations.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "client/aggregate.h"
#include "client/user_ids.h"
#include "client/walks.h"

namespace khop::python {
namespace {

using namespace nb::literals;

template <typename T>
NumpyArray Hand(Buffer<T> values, std::initializer_list<size_t> shape) {
  auto* const kept = new Buffer<T>(std::move(values));
  const nb::capsule owner(kept, [](void* each) noexcept { delete static_cast<Buffer<T>*>(each); });
  return {kept->data(), shape, owner, {}, nb::dtype<T>()};
}

absl::StatusOr<std::vector<Vertex>> Find(Router& router, int type, const Ids& ids) {
  return WithIds(ids, [&](auto listed) { return FindIds(router, type, listed); });
}

nb::tuple WalkFrom(const Graph& graph, const Ids& ids, const WalkOptions& options,
                   int64_t first_position) {
  Walks walks = graph.Ask([&](Router& router) -> absl::StatusOr<Walks> {
    KHOP_ASSIGN_OR_RETURN(const std::vector<Vertex> starts, Find(router, options.type, ids));
    return Walk(router, options, starts, first_position);
  });
  const size_t rows = walks.lengths.size();
  return nb::make_tuple(Hand(std::move(walks.entries), {rows, walks.types.size()}),
                        Hand(std::move(walks.lengths), {rows}), walks.types);
}

nb::tuple AggregateAt(const Graph& graph, int type, const Ids& ids, const AggregateOptions& options,
                      const std::optional<Integers>& times) {
  Aggregates found = graph.Ask([&](Router& router) -> absl::StatusOr<Aggregates> {
    KHOP_ASSIGN_OR_RETURN(const std::vector<Vertex> vertices, Find(router, type, ids));
    return Aggregate(router, options, vertices,
                     times ? SpanOf<int64_t>(*times) : std::span<const int64_t>());
  });
  const size_t rows = found.counts.size();
  return nb::make_tuple(Hand(std::move(found.values), {rows, found.width}),
                        Hand(std::move(found.counts), {rows}));
}

}  // namespace

void BindOperations(nb::class_<Graph>& graph) {
  nb::enum_<Reduction>(graph, "Reduction")
      .value("sum", Reduction::kSum)
      .value("mean", Reduction::kMean)
      .value("min", Reduction::kMin)
      .value("max", Reduction::kMax);
  nb::class_<WalkOptions>(graph, "WalkOptions")
      .def(nb::init<int64_t, int, std::vector<int>, Direction, bool, double, double, double,
                    uint64_t, bool>(),
           "length"_a, "type"_a, "path"_a, "direction"_a, "weighted"_a, "p"_a, "q"_a, "restart"_a,
           "seed"_a, "as_ids"_a);
  nb::class_<AggregateOptions>(graph, "AggregateOptions")
      .def(nb::init<int, Reduction, int64_t, Strategy, bool, Direction, uint64_t>(), "relation"_a,
           "reduction"_a, "fanout"_a, "strategy"_a, "replace"_a, "direction"_a, "seed"_a);
  graph.def("walk", &WalkFrom)
      .def("aggregate", &AggregateAt, "type"_a, "ids"_a, "options"_a, "times"_a.none());
}

}  // namespace khop::python
