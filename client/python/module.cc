// khop._core, on which the package beside this file stands. It is no public interface.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cstdio>

#include "base/resources.h"
#include "client/python/description.h"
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
      .def("time_unit", [](const Graph& graph) { return graph.client()->schema().time_unit; })
      .def("describe", [](const Graph& graph) { return Describe(graph.client()->schema()); })
      .def("stats", &Graph::Stats)
      .def("client_stats", [](const Graph& graph) { return graph.client()->stats().ToJson(); })
      .def("from_whole_times", &Graph::FromUserTimes<Integers>)
      .def("from_real_times", &Graph::FromUserTimes<Reals>)
      .def("look_up", &Graph::LookUp)
      .def("members", &Graph::Members, "type"_a, "split"_a.none())
      .def("texts_of", &Graph::TextsOf)
      .def("sample", &Graph::Sample)
      .def("induce", &Graph::Induce)
      .def("negatives", &Graph::Negatives);
}

void BindChoices(nb::module_& module) {
  nb::enum_<Layout>(module, "Layout")
      .value("blocks", Layout::kBlocks)
      .value("subgraph", Layout::kSubgraph)
      .value("path", Layout::kPath);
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
  nb::enum_<NegativeOdds>(module, "NegativeOdds")
      .value("uniform", NegativeOdds::kUniform)
      .value("degree", NegativeOdds::kDegree)
      .value("weight", NegativeOdds::kWeight);
}

void BindInputs(nb::module_& module) {
  nb::class_<Separation>(module, "Separation")
      .def(nb::init<bool, bool, std::optional<Integers>>(), "disjoint"_a, "at_own_times"_a,
           "times"_a.none());
  nb::class_<NegativeOptions>(module, "NegativeOptions")
      .def(nb::init<int64_t, NegativeOdds, bool>(), "count"_a, "by"_a, "strict"_a);
  nb::class_<Inputs>(module, "Inputs")
      .def_static("of_ids", &Inputs::OfIds)
      .def_static("of_split", &Inputs::OfSplit, "graph"_a, "type"_a, "split"_a.none(),
                  "in_id_order"_a, "separation"_a)
      .def_static("of_edges", &Inputs::OfEdges, "graph"_a, "relation"_a, "pairs"_a.none(),
                  "negatives"_a, "drop_targets"_a, "separation"_a)
      .def("__len__", [](const Inputs& inputs) { return inputs.seeds->size(); });
}

void BindOptions(nb::module_& module) {
  nb::class_<Plan>(module, "Plan")
      .def(nb::init<>())
      .def_rw("fanouts", &Plan::fanouts)
      .def_rw("layout", &Plan::layout)
      .def_rw("strategy", &Plan::strategy)
      .def_rw("with_replacement", &Plan::with_replacement)
      .def_rw("direction", &Plan::direction)
      .def_rw("induced", &Plan::induced)
      .def("add_fanouts",
           [](Plan& plan, int relation, std::vector<int64_t> fanouts) {
             plan.relation_fanouts.emplace_back(relation, std::move(fanouts));
           })
      .def("follow_path",
           [](Plan& plan, const Graph& graph, int seed_type, const std::vector<int>& path) {
             Check(plan.FollowPath(graph.client()->schema(), seed_type, path));
           });
  nb::class_<ArrayOptions>(module, "ArrayOptions")
      .def(nb::init<Plan, bool, bool, bool, bool, int64_t, bool>(), "plan"_a,
           "compressed"_a = false, "attributes"_a = true, "gcn_norm"_a = false, "timed"_a = false,
           "negatives"_a = 0, "triplets"_a = false)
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
      .def(nb::init<const Graph&, const Inputs&, const ArrayOptions&, const Schedule&, int64_t,
                    int>(),
           "graph"_a, "inputs"_a, "arrays"_a, "schedule"_a, "first_batch"_a, "threads"_a)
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
  khop::python::BindChoices(module);
  khop::python::BindOptions(module);
  khop::python::BindInputs(module);
  khop::python::BindGraph(module);
  khop::python::BindStream(module);
}
