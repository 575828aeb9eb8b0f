#include "trainer/predict/predict.h"

#include "absl/strings/str_split.h"
#include "base/resources.h"
#include "cli/progress_bar.h"
#include "cli/train_flags.h"
#include "ingest/id_list.h"
#include "ingest/result_table.h"

namespace khop {
namespace {

struct PredictFlags {
  Source source;
  DeviceOptions device;
  PredictOptions predicting;
  Path run;
  Path out;
  bool replace_out = false;
  // At most one of these lists the vertices.
  std::optional<std::string> seeds;
  std::optional<std::string> ids;
  std::optional<std::string> split;
  std::string id_column;
};

class TableSink final : public PredictionSink {
 public:
  explicit TableSink(ResultTable& table) : table_(table) {}

  absl::Status Take(const Predictions& predictions) override {
    rows_ += std::ssize(predictions.ids);
    return table_.Append(predictions.ids, predictions.labels, predictions.values);
  }

  void OnProgress(int64_t layer, int64_t done, int64_t vertices) override {
    if (std::exchange(layer_, layer) != layer) {
      bar_.Start(layer == 0 ? "features" : absl::StrCat("layer ", layer), vertices);
    }
    bar_.Show(done, absl::StrCat(done, "/", vertices));
    if (done == vertices) bar_.Erase();
  }

  int64_t rows() const { return rows_; }

 private:
  ResultTable& table_;
  ProgressBar bar_;
  int64_t layer_ = -1;
  int64_t rows_ = 0;
};

ResultLayout LayoutOf(const SavedModel& model, const VertexType& type, bool embeddings) {
  const Task& task = model.task;
  ResultLayout layout{.integer_ids = !type.text_table};
  const auto number = [&](std::string_view stem, int64_t count) {
    for (int64_t i = 0; i < count; ++i) layout.value_names.push_back(absl::StrCat(stem, "_", i));
  };
  if (embeddings) {
    number("embedding", model.options.hidden);
  } else if (task.kind != TaskKind::kRegression) {
    if (task.kind == TaskKind::kSingleLabel) layout.classes = task.classes;
    for (const std::string& name : task.classes) layout.value_names.push_back("p_" + name);
  } else if (task.outputs == 1) {
    layout.value_names = {"prediction"};
  } else {
    number("prediction", task.outputs);
  }
  return layout;
}

absl::StatusOr<std::optional<Seeds>> ListedSeeds(const PredictFlags& flags,
                                                 const std::shared_ptr<const Client>& client) {
  Router router(client);
  if (flags.split) return Seeds::OfSplit(router, 0, *flags.split);
  if (flags.seeds) {
    return Seeds::OfIds(router, 0, std::vector<std::string>(absl::StrSplit(*flags.seeds, ',')));
  }
  if (!flags.ids) return std::nullopt;
  const VertexType& type = client->schema().types.front();
  KHOP_ASSIGN_OR_RETURN(const auto ids,
                        ReadIdList(*flags.ids, !type.text_table, type.name, flags.id_column));
  absl::StatusOr<Seeds> seeds = Seeds::OfIds(router, 0, ids);
  if (!seeds.ok() && seeds.status().message().ends_with(" " + ids.front())) {
    return Invalid(*flags.ids, ": ", seeds.status().message(),
                   "; if that is a header, name it with --id");
  }
  KHOP_RETURN_IF_ERROR(Within(seeds.status(), *flags.ids));
  return *std::move(seeds);
}

absl::Status RunPrediction(PredictFlags flags) {
  KHOP_RETURN_IF_ERROR(ResultTable::CheckPath(flags.out, flags.replace_out));
  KHOP_ASSIGN_OR_RETURN(const auto engine, Engine::Create(flags.device, {}));
  KHOP_ASSIGN_OR_RETURN(const auto client, Client::Open(flags.source));
  const Schema& schema = client->schema();
  KHOP_ASSIGN_OR_RETURN(const SavedModel model, LoadRun(flags.run, schema));
  KHOP_ASSIGN_OR_RETURN(std::optional<Seeds> seeds, ListedSeeds(flags, client));
  PredictOptions& options = flags.predicting;
  KHOP_ASSIGN_OR_RETURN(
      const auto table,
      ResultTable::Create(flags.out, LayoutOf(model, schema.types.front(), options.embeddings),
                          flags.replace_out));
  if (const std::string remark = engine->Remark(); !remark.empty()) Tell(remark);
  for (const std::string& remark : model.match.remarks) Tell(remark);
  if (options.scratch.empty()) options.scratch = std::filesystem::absolute(flags.out).parent_path();
  TableSink sink(*table);
  KHOP_RETURN_IF_ERROR(Predict(model, client, std::move(seeds), options, *engine, sink));
  KHOP_RETURN_IF_ERROR(table->Publish());
  Print(absl::StrCat("wrote ", sink.rows(), " row(s) to ", flags.out.native(), "\n"));
  return absl::OkStatus();
}

}  // namespace

Action DefinePredict(CLI::App& command) {
  const auto flags = std::make_shared<PredictFlags>();
  AddSource(command, flags->source);
  command.add_option("--run", flags->run, "The folder of a finished run")
      ->type_name("RUN")
      ->required();
  command.add_option("--out", flags->out, "The table to write: .csv, .csv.gz or .parquet")
      ->type_name("FILE")
      ->required();
  command.add_flag("--force", flags->replace_out, "Replace that file");
  CLI::App& listing = *command.add_option_group("Vertices, if not all")->require_option(-1);
  listing.add_option("--seeds", flags->seeds, "Some ids")->type_name("ID,...");
  listing.add_option("--ids", flags->ids, "A table of ids")->type_name("FILE");
  listing.add_option("--split", flags->split, "A split's name, such as test")->type_name("NAME");
  for (CLI::Option* flag : listing.get_options()) {
    flag->check([](const std::string& text) { return text.empty() ? "is empty" : ""; });
  }
  command.add_option("--id", flags->id_column, "The column of --ids that holds them")
      ->type_name("COLUMN")
      ->needs(listing.get_option("--ids"));
  command.add_flag("--embeddings", flags->predicting.embeddings,
                   "Write the last hidden layer in place of the predictions");
  flags->predicting.memory_bytes = AvailableMemory() / 4;
  AddBytes(command, "--memory", flags->predicting.memory_bytes,
           "Layers beyond this spill to --scratch; by default a quarter of the memory")
      ->default_str("");
  command
      .add_option("--scratch", flags->predicting.scratch,
                  "A folder for them; by default that of --out")
      ->type_name("DIR");
  AddDeviceFlags(command, flags->device);
  return [flags] { return RunPrediction(*flags); };
}

}  // namespace khop
