// khop._core, on which the package beside this file stands. It is no public interface.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cstdio>

#include "base/resources.h"
#include "client/python/operations.h"
#include "client/python/stream.h"

namespace khop::python {
namespace {

using namespace nb::literals;

void Announce(std::string_view line) {
  std::fputs(absl::StrCat("khop: ", line, "\n").c_str(), stderr);
}

void BindGraph(nb::module_& module) {
  nb::class_<Graph> bound(module, "Graph");
  BindOperations(bound);
  bound.def_static("open", [](const Path& path) { return Graph({.graph = path}); })
      .def_static(
          "connect",
          [](const std::string& tracker, const std::string& local_shards, size_t cache_bytes,
             double timeout, const std::optional<std::string>& credentials) {
            return Graph(
                {.tracker = tracker,
                 .local_shards = ValueOf(LocalShards::Parse(local_shards)),
                 .cache_bytes = cache_bytes,
                 .wait = {Seconds(timeout), Announce},
                 .access = ValueOf(Access::ForClient(credentials), PyExc_FileNotFoundError)});
          },
          "tracker"_a, "local_shards"_a, "cache_bytes"_a, "timeout"_a, "credentials"_a.none())
      .def("is_remote", [](const Graph& graph) { return graph.client()->has_remote_shards(); })
      .def("describe", &Graph::Describe)
      .def("stats", &Graph::Stats)
      .def("client_stats", [](const Graph& graph) { return graph.client()->stats().ToJson(); })
      .def("from_whole_times", &Graph::FromUserTimes<Integers>)
      .def("from_real_times", &Graph::FromUserTimes<Reals>)
      .def("seeds_of_ids", &Graph::SeedsOfIds)
      .def("seeds_of_split", &Graph::SeedsOfSplit, "type"_a, "split"_a.none(), "in_id_order"_a)
      .def("look_up", &Graph::LookUp)
      .def("numbers_of", &Graph::NumbersOf)
      .def("texts_of", &Graph::TextsOf)
      .def("sample", &Graph::Sample);
}

void BindOptions(nb::module_& module) {
  nb::enum_<Layout>(module, "Layout")
      .value("blocks", Layout::kBlocks)
      .value("subgraph", Layout::kSubgraph);
  nb::enum_<Strategy>(module, "Strategy")
      .value("uniform", Strategy::kUniform)
      .value("weight", Strategy::kWeight)
      .value("in_degree", Strategy::kInDegree)
      .value("top_k", Strategy::kTopK)
      .value("latest", Strategy::kLatest)
      .value("labor", Strategy::kLabor);
  nb::enum_<Direction>(module, "Direction")
      .value("incoming", Direction::kIncoming)
      .value("outgoing", Direction::kOutgoing);
  nb::class_<Seeds>(module, "Seeds").def("__len__", &Seeds::size);
  nb::class_<ArrayOptions>(module, "ArrayOptions")
      .def(nb::init<std::vector<int64_t>, Layout, bool, bool, bool>(), "fanouts"_a, "layout"_a,
           "compressed"_a = false, "attributes"_a = true, "gcn_norm"_a = false)
      .def("check", [](const ArrayOptions& options, const Graph& graph) {
        Check(ArrayMaker::Create(graph.client()->schema(), options).status());
      });
  nb::class_<Schedule>(module, "Schedule")
      .def(nb::init<int64_t, bool, uint64_t, int, int, bool>(), "global_batch_size"_a, "shuffle"_a,
           "seed"_a, "rank"_a, "world_size"_a, "drop_last"_a)
      .def("steps_per_epoch", &Schedule::StepsPerEpoch);
}

void BindStream(nb::module_& module) {
  nb::class_<Stream>(module, "Stream", nb::is_weak_referenceable())
      .def(nb::init<const Graph&, const Seeds&, const ArrayOptions&, const Schedule&, int64_t,
                    int>(),
           "graph"_a, "seeds"_a, "arrays"_a, "schedule"_a, "first_batch"_a, "threads"_a)
      .def("next", &Stream::Next)
      .def("close", &Stream::Close);
}

}  // namespace
}  // namespace khop::python

NB_MODULE(_core, module) {
  // What a daemon thread holds at exit is no leak.
  nanobind::set_leak_warnings(false);
  module.attr("version") = KHOP_VERSION;
  module.def("available_cores", khop::AvailableCores);
  khop::python::BindOptions(module);
  khop::python::BindGraph(module);
  khop::python::BindStream(module);
}
