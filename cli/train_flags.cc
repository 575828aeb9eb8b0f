#include "cli/train_flags.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace khop {
namespace {

template <typename Choice>
void AddChoice(CLI::App& command, const std::string& name, Choice& value, const std::string& help) {
  AddParsed(command, name, value, ParseChoice<Choice>, help)
      ->type_name(absl::StrJoin(kSpellings<Choice>, "|"))
      ->default_str(Spell(value));
}

template <typename Count>
CLI::Option* AddCount(CLI::App& command, const std::string& name, Count& value, int64_t high,
                      const std::string& help) {
  CLI::Option* const flag = command.add_option(name, value, help)->transform(Between(1, high));
  return value == 0 ? flag->default_str("") : flag;
}

absl::StatusOr<std::vector<int>> ParseDeviceIds(const std::string& text) {
  std::vector<int> ids;
  for (const std::string_view part : absl::StrSplit(text, ',')) {
    if (!absl::SimpleAtoi(part, &ids.emplace_back()) || ids.back() < 0) {
      return Invalid("'", text, "' is not a GPU's number for each local rank, as in 6,7");
    }
  }
  return ids;
}

void AddModelFlags(CLI::App& group, ModelOptions& model) {
  AddChoice(group, "--model", model.architecture, "GCN, GraphSAGE or GAT");
  AddCount(group, "--hidden", model.hidden, 1 << 16, "Width of the hidden layers");
  AddCount(group, "--heads", model.heads, 256, "GAT's heads, which share that width");
  group.add_flag("--residual", model.residual, "Add each layer's input to its output");
  AddChoice(group, "--norm", model.norm, "Normalises the hidden layers");
  group.add_flag("--edge-weights", model.edge_weights, "Let GCN use the edges' weights");
  group.add_option("--dropout", model.dropout, "Dropout between layers, and of GAT's attention");
  group.add_option("--input-dropout", model.input_dropout, "Dropout of the features");
  group.add_flag("--normalize-features", model.normalize_features,
                 "Scale each vertex's features to sum to 1");
}

void AddRunFlags(CLI::App& group, TrainOptions& options) {
  group.add_option("--out", options.out, "The run's folder; by default a new one in khop-runs/")
      ->type_name("RUN");
  group.add_flag("--resume", options.resume, "Go on from the checkpoint in --out, if there is one");
  group.add_flag("--force", options.replace_out, "Replace the run that --out holds");
  AddSeconds(group, "--checkpoint-every", options.checkpoint_interval,
             "How often to write a checkpoint");
  AddSeconds(group, "--rank-timeout", options.rank_timeout,
             "How long a rank may be silent before the others give up");
}

}  // namespace

void AddDeviceFlags(CLI::App& command, DeviceOptions& options) {
  AddChoice(command, "--device", options.kind,
            "Where to compute; auto takes a GPU if there is one");
  AddParsed(command, "--device-ids", options.ids, ParseDeviceIds, "The GPU of each local rank")
      ->type_name("I,...");
  AddChoice(command, "--precision", options.precision, "Of the matrix products; weights stay fp32");
  AddCount(command, "--threads", options.threads, 1024,
           "Threads per process; by default its share of the cores");
}

std::vector<CLI::Option*> AddTrainFlags(CLI::App& command, TrainOptions& options) {
  CLI::App& group = *command.add_option_group("Training");
  AddModelFlags(group, options.model);
  AddFanouts(group, options.fanouts);
  AddParsed(group, "--eval-fanout", options.eval_fanouts, ParseFanouts,
            "The fanout of validation and test; by default --fanout")
      ->type_name("K,...");
  AddChoice(group, "--standardize", options.standardize,
            "Give columns the mean 0 and deviation 1; auto does where their sizes call for it");
  group.add_option("--lr", options.learning_rate, "Adam's learning rate");
  group.add_option("--weight-decay", options.weight_decay, "L2 decay of all parameters");
  AddCount(group, "--epochs", options.epochs, kMaxCount, "Passes over the training vertices");
  AddCount(group, "--max-steps", options.max_steps, kMaxCount, "Stop after this many steps in all");
  AddCount(group, "--patience", options.patience, kMaxCount,
           "Stop after this many epochs without a better one");
  AddChoice(group, "--metric", options.metric, "Chooses the best epoch; auto suits the labels");
  AddCount(group, "--global-batch-size", options.global_batch_size, kMaxCount,
           "Seeds per step, over all ranks");
  AddSeed(group, options.seed);
  group.add_flag_callback(
      "--no-eval", [&options] { options.evaluate = false; }, "Skip validation and test");
  AddDeviceFlags(group, options.device);
  AddBytes(group, "--gpu-cache-size", options.device.gpu_cache_bytes,
           "Keep all features on the GPU if they fit; by default, a quarter of its free memory")
      ->default_str("");
  AddRunFlags(group, options);
  command.final_callback([&options] { RejectUnlessOk(options.Validate()); });
  return group.get_options([&](const CLI::Option* each) { return each != group.get_help_ptr(); });
}

}  // namespace khop
