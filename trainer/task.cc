#include "trainer/task.h"

namespace khop {
namespace {

absl::Status Lacks(std::string_view what) {
  return Refused("the graph has no ", what, "; to train, import it with --nodes and a table ",
                 "that has the columns id, label, split and at least one feature");
}

}  // namespace

absl::StatusOr<Task> Task::Of(const Schema& schema) {
  const Table& vertices = schema.VerticesOf(0);
  const std::vector<std::string>& classes = schema.types.front().classes;
  if (vertices.FindColumn(kTargetsColumn)) {
    return Task{classes.empty() ? TaskKind::kRegression : TaskKind::kMultiLabel,
                vertices.GetColumn(kTargetsColumn).width, classes};
  }
  if (!vertices.FindColumn(kLabelColumn) || classes.empty()) return Lacks("labels");
  return Task{TaskKind::kSingleLabel, std::ssize(classes), classes};
}

absl::StatusOr<std::vector<Metric>> Task::ChooseMetrics(Metric asked) const {
  if (asked != Metric::kAuto && (asked == Metric::kRmse) != (kind == TaskKind::kRegression)) {
    return Refused("--metric ", Spell(asked), " does not suit this graph's ", Spell(kind),
                   " task; use ", asked == Metric::kRmse ? "accuracy, auc, ap or f1" : "rmse");
  }
  std::vector<Metric> metrics = {Metric::kAccuracy};
  if (has_two_classes()) metrics = {Metric::kAuc, Metric::kAccuracy};
  if (kind == TaskKind::kMultiLabel) metrics = {Metric::kAuc, Metric::kF1};
  if (kind == TaskKind::kRegression) metrics = {Metric::kRmse};
  if (asked == Metric::kAuto) return metrics;
  std::erase(metrics, asked);
  metrics.insert(metrics.begin(), asked);
  return metrics;
}

absl::Status CheckModelInput(const Schema& schema, const ModelOptions& model) {
  if (schema.types.size() != 1 || schema.relations.size() != 1) {
    return Refused("the models need a graph with one vertex type and one relation");
  }
  if (!schema.VerticesOf(0).FindColumn(kFeaturesColumn)) return Lacks("features");
  if (model.edge_weights && !schema.tables[schema.relations[0].table].FindColumn(kWeightColumn)) {
    return Refused("the graph's edges have no weights, which --edge-weights needs; import them ",
                   "with a column named weight");
  }
  return absl::OkStatus();
}

absl::Status CheckTrainable(const Schema& schema, const TrainOptions& options) {
  KHOP_RETURN_IF_ERROR(CheckModelInput(schema, options.model));
  KHOP_ASSIGN_OR_RETURN(const Task task, Task::Of(schema));
  if (schema.SplitSize(kTrainSplit, schema.all_chunks()) == 0) return Lacks("training vertices");
  if (options.patience > 0 && schema.SplitSize(kValidationSplit, schema.all_chunks()) == 0) {
    return Refused("--patience needs a val split, and the graph has none");
  }
  return task.ChooseMetrics(options.metric).status();
}

}  // namespace khop
