#include "trainer/options.h"

#include <cmath>
#include <format>

#include "client/batch.h"

namespace khop {

absl::Status TrainOptions::Validate() const {
  if (model != "gcn") return Invalid("--model: there is no model '", model, "'; use gcn");
  if (fanouts.empty()) return Invalid("--fanout needs at least one hop");
  if (!eval_fanouts.empty() && eval_fanouts.size() != fanouts.size()) {
    return Invalid("--eval-fanout needs ", fanouts.size(), " hops, as --fanout has");
  }
  const auto is_rate = [](double rate) { return rate >= 0 && static_cast<float>(rate) < 1; };
  if (!is_rate(dropout) || !is_rate(input_dropout)) {
    return Invalid("--dropout and --input-dropout must be at least 0 and below 1");
  }
  if (!std::isfinite(learning_rate + weight_decay) || learning_rate < 0 || weight_decay < 0) {
    return Invalid("--lr and --weight-decay must be finite and not negative");
  }
  if (hidden < 1 || epochs < 1 || global_batch_size < 1 || max_steps < 0 || threads < 0) {
    return Invalid("--hidden, --epochs, --global-batch-size, --max-steps and --threads are counts");
  }
  return absl::OkStatus();
}

std::map<std::string, std::string> TrainOptions::SharedSettings() const {
  const auto on_off = [](bool on) { return on ? "on" : "off"; };
  return {{"--model", model},
          {"--fanout", FormatFanouts(fanouts)},
          {"--eval-fanout", FormatFanouts(eval_fanouts)},
          {"--hidden", absl::StrCat(hidden)},
          {"--dropout", std::format("{}", dropout)},
          {"--input-dropout", std::format("{}", input_dropout)},
          {"--normalize-features", on_off(normalize_features)},
          {"--lr", std::format("{}", learning_rate)},
          {"--weight-decay", std::format("{}", weight_decay)},
          {"--epochs", absl::StrCat(epochs)},
          {"--max-steps", absl::StrCat(max_steps)},
          {"--global-batch-size", absl::StrCat(global_batch_size)},
          {"--seed", absl::StrCat(seed)},
          {"--no-eval", on_off(!evaluate)}};
}

absl::Status CheckDevice(const std::string& device) {
  if (device == "auto" || device == "cpu") return absl::OkStatus();
  return Refused("--device ", device,
                 ": no GPU is available, since this khop is built without CUDA; use --device cpu");
}

absl::Status CheckTrainable(const Schema& schema) {
  if (schema.types.size() != 1 || schema.relations.size() != 1) {
    return Refused("a GCN needs a graph with one vertex type and one relation");
  }
  const auto lacks = [](std::string_view what) {
    return Refused("the graph has no ", what, "; to train, import it with --nodes and a table ",
                   "that has the columns id, label, split and at least one feature");
  };
  if (!schema.VerticesOf(0).FindColumn(kFeaturesColumn)) return lacks("features");
  if (schema.VerticesOf(0).FindColumn(kTargetsColumn)) {
    return Refused("the GCN learns one class for each vertex, and this graph has real targets or ",
                   "several labels for each; import one class with --label-kind class");
  }
  if (!schema.VerticesOf(0).FindColumn(kLabelColumn)) return lacks("labels");
  if (schema.SplitSize(kTrainSplit, schema.all_chunks()) == 0) return lacks("training vertices");
  return absl::OkStatus();
}

}  // namespace khop
