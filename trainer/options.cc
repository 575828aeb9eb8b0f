#include "trainer/options.h"

#include <cmath>
#include <format>
#include <set>

#include "client/batch.h"

namespace khop {
namespace {

absl::Status Check(const ModelOptions& model, size_t layers) {
  const auto is_rate = [](double rate) { return rate >= 0 && static_cast<float>(rate) < 1; };
  if (!is_rate(model.dropout) || !is_rate(model.input_dropout)) {
    return Invalid("--dropout and --input-dropout must be at least 0 and below 1");
  }
  if (model.hidden < 1 || model.heads < 1) return Invalid("--hidden and --heads are counts");
  if (model.architecture == Architecture::kGat && layers > 1 && model.hidden % model.heads != 0) {
    return Invalid("--hidden ", model.hidden, " must be a multiple of --heads ", model.heads);
  }
  if (model.edge_weights && model.architecture != Architecture::kGcn) {
    return Invalid("--edge-weights needs --model gcn");
  }
  return absl::OkStatus();
}

const char* OnOff(bool on) { return on ? "on" : "off"; }

}  // namespace

absl::Status DeviceOptions::CheckBuild() const {
  if (kind == DeviceKind::kCpu && !ids.empty()) {
    return Invalid("--device-ids names GPUs, so it cannot go with --device cpu");
  }
  if (std::set(ids.begin(), ids.end()).size() != ids.size()) {
    return Invalid("--device-ids names a GPU twice, and each rank needs its own");
  }
  if (KHOP_WITH_CUDA || !asks_for_gpu()) return absl::OkStatus();
  return Refused(gpu_flag(),
                 ": no GPU is available, since this khop is built without CUDA; use --device cpu");
}

absl::Status TrainOptions::Validate() const {
  if (fanouts.empty()) return Invalid("--fanout needs at least one hop");
  if (!eval_fanouts.empty() && eval_fanouts.size() != fanouts.size()) {
    return Invalid("--eval-fanout needs ", fanouts.size(), " hops, as --fanout has");
  }
  KHOP_RETURN_IF_ERROR(Check(model, fanouts.size()));
  if (!std::isfinite(learning_rate + weight_decay) || learning_rate < 0 || weight_decay < 0) {
    return Invalid("--lr and --weight-decay must be finite and not negative");
  }
  if (epochs < 1 || global_batch_size < 1 || max_steps < 0 || patience < 0 || device.threads < 0) {
    return Invalid(
        "--epochs, --global-batch-size, --max-steps, --patience and --threads are counts");
  }
  if (model.normalize_features && standardize == Standardize::kOn) {
    return Invalid("choose one of --normalize-features and --standardize on");
  }
  if (rank_timeout < Seconds(3)) return Invalid("--rank-timeout must be at least 3 s");
  if (patience > 0 && !evaluate) return Invalid("--patience needs validation; drop --no-eval");
  if (resume && out.empty()) return Invalid("--resume needs the run's folder as --out");
  if (resume && replace_out) {
    return Invalid("--resume continues a run and --force replaces it; choose one");
  }
  return absl::OkStatus();
}

Settings TrainOptions::Recipe() const {
  Settings settings = {
      {"--model", Spell(model.architecture)},
      {"--hidden", absl::StrCat(model.hidden)},
      {"--residual", OnOff(model.residual)},
      {"--norm", Spell(model.norm)},
      {"--edge-weights", OnOff(model.edge_weights)},
      {"--normalize-features", OnOff(model.normalize_features)},
      {"--dropout", std::format("{}", model.dropout)},
      {"--input-dropout", std::format("{}", model.input_dropout)},
      {"--precision", Spell(device.precision)},
      {"--fanout", FormatFanouts(fanouts)},
      {"--eval-fanout", eval_fanouts == fanouts ? "" : FormatFanouts(eval_fanouts)},
      {"--standardize", Spell(standardize)},
      {"--metric", Spell(metric)},
      {"--lr", std::format("{}", learning_rate)},
      {"--weight-decay", std::format("{}", weight_decay)},
      {"--global-batch-size", absl::StrCat(global_batch_size)},
      {"--seed", absl::StrCat(seed)},
      {"--no-eval", OnOff(!evaluate)}};
  if (model.architecture == Architecture::kGat) settings["--heads"] = absl::StrCat(model.heads);
  return settings;
}

Settings TrainOptions::SharedSettings() const {
  Settings settings = Recipe();
  settings["--epochs"] = absl::StrCat(epochs);
  settings["--max-steps"] = absl::StrCat(max_steps);
  settings["--patience"] = absl::StrCat(patience);
  return settings;
}

}  // namespace khop
