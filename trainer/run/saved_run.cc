#include "trainer/run/saved_run.h"

#include <openssl/sha.h>

#include "absl/strings/escaping.h"
#include "client/batch.h"
#include "trainer/guard.h"
#include "trainer/run/folder.h"
#include "trainer/run/json.h"

namespace khop {

NLOHMANN_JSON_SERIALIZE_ENUM(FeatureName::Kind, {{FeatureName::Kind::kNumbers, "numbers"},
                                                 {FeatureName::Kind::kCategory, "category"},
                                                 {FeatureName::Kind::kIsMissing, "is-missing"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FeatureName, column, kind, category, width)

namespace {

constexpr size_t kMaxFileBytes = size_t{1} << 30;

Json ToJson(const ColumnScaling& scaling) {
  if (scaling.empty()) return nullptr;
  return {{"shift", scaling.shifts}, {"scale", scaling.scales}};
}

ColumnScaling ScalingOf(const Json& json) {
  if (json.is_null()) return {};
  return {json.at("shift").get<std::vector<float>>(), json.at("scale").get<std::vector<float>>()};
}

// A setting that a run lacks is newer than the run, and has its default.
absl::Status ReadSettings(const Json& settings, SavedModel& model) {
  ModelOptions& options = model.options;
  const auto text = [&](const char* name) { return settings.at(name).get<std::string>(); };
  const auto is_on = [&](const char* name) { return settings.value(name, "off") == "on"; };
  KHOP_ASSIGN_OR_RETURN(options.architecture, ParseChoice<Architecture>(text("--model")));
  KHOP_ASSIGN_OR_RETURN(options.norm, ParseChoice<Norm>(settings.value("--norm", "none")));
  KHOP_ASSIGN_OR_RETURN(const auto fanouts, ParseFanouts(text("--fanout")));
  model.layers = std::ssize(fanouts);
  options.hidden = std::stoll(text("--hidden"));
  options.heads = std::stoll(settings.value("--heads", "1"));
  options.residual = is_on("--residual");
  options.edge_weights = is_on("--edge-weights");
  options.normalize_features = is_on("--normalize-features");
  return TrainOptions{.model = options, .fanouts = fanouts}.Validate();
}

absl::StatusOr<std::string> ReadVouched(const Path& folder, std::string_view name,
                                        const Json& result) {
  KHOP_ASSIGN_OR_RETURN(std::string content, ReadFile(folder / name, kMaxFileBytes));
  if (result.contains("files") && result["files"].at(name) != Sha256(content)) {
    return Damaged(name, " has changed since the run; restore it, or write it again with ",
                   "`khop train --resume`");
  }
  return content;
}

absl::StatusOr<FeatureMatch> Match(const SavedModel& model, const Schema& schema) {
  const std::vector<FeatureName>& names = schema.types.front().feature_names;
  if (!names.empty() && !model.feature_names.empty())
    return MatchFeatures(model.feature_names, names);
  const int64_t features = schema.VerticesOf(0).GetColumn(kFeaturesColumn).width;
  if (features != model.features) {
    return Refused("its model reads ", model.features, " features, and this graph has ", features);
  }
  if (model.fingerprint == schema.fingerprint) return FeatureMatch();
  return FeatureMatch{.remarks = {"the run was trained on another graph, and the features have no "
                                  "names; they must come in the same order"}};
}

absl::StatusOr<SavedModel> Load(const Path& folder, const Schema& schema) {
  KHOP_ASSIGN_OR_RETURN(const std::string text, ReadFile(folder / kResultFile, kMaxFileBytes));
  const Json result = Json::parse(text);
  SavedModel model{.fingerprint = result.at("fingerprint")};
  KHOP_RETURN_IF_ERROR(ReadSettings(result.at("settings"), model));
  KHOP_RETURN_IF_ERROR(CheckModelInput(schema, model.options));
  KHOP_ASSIGN_OR_RETURN(model.weights, ReadVouched(folder, kWeightsFile, result));
  model.features = schema.VerticesOf(0).GetColumn(kFeaturesColumn).width;
  // khop 0.1 left the classes to the graph.
  if (!result.contains("task")) {
    if (model.fingerprint != schema.fingerprint) {
      return Refused("it does not name its classes, so it needs the graph ", model.fingerprint);
    }
    KHOP_ASSIGN_OR_RETURN(model.task, Task::Of(schema));
    return model;
  }
  model.features = result.at("features");
  KHOP_ASSIGN_OR_RETURN(model.task.kind, ParseChoice<TaskKind>(result["task"].get<std::string>()));
  model.task.outputs = result.at("outputs");
  model.task.classes = result.at("classes");
  KHOP_ASSIGN_OR_RETURN(const std::string scaling, ReadVouched(folder, kScalingFile, result));
  const Json columns = Json::parse(scaling);
  model.scaling = {ScalingOf(columns.at("features")), ScalingOf(columns.at("targets"))};
  model.feature_names = columns.at("names");
  KHOP_ASSIGN_OR_RETURN(model.match, Match(model, schema));
  return model;
}

}  // namespace

absl::Status SaveRun(const SavedModel& model, const Settings& settings, const TrainResult& result) {
  const std::string scaling = Json{{"features", ToJson(model.scaling.features)},
                                   {"targets", ToJson(model.scaling.targets)},
                                   {"names", model.feature_names}}
                                  .dump() +
                              "\n";
  Json clients = Json::array();
  for (const std::string& client : result.clients) clients.push_back(Json::parse(client));
  const Json json = {
      {"val", ToJson(result.validation)},
      {"test", ToJson(result.test)},
      {"metric", Spell(result.metric)},
      {"best_epoch", result.best_epoch},
      {"final_train_loss", result.final_train_loss},
      {"epochs", result.epochs},
      {"steps", result.steps},
      {"seconds_per_step", result.seconds_per_step},
      {"weights_sha256", result.weights_sha256},
      {"clients", clients},
      {"fingerprint", model.fingerprint},
      {"settings", settings},
      {"task", Spell(model.task.kind)},
      {"features", model.features},
      {"outputs", model.task.outputs},
      {"classes", model.task.classes},
      {"files", {{kWeightsFile, Sha256(model.weights)}, {kScalingFile, Sha256(scaling)}}}};
  KHOP_RETURN_IF_ERROR(PublishFile(result.folder / kWeightsFile, model.weights));
  KHOP_RETURN_IF_ERROR(PublishFile(result.folder / kScalingFile, scaling));
  return PublishFile(result.folder / kResultFile,
                     json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

absl::StatusOr<SavedModel> LoadRun(const Path& folder, const Schema& schema) {
  if (!Holds(folder, kResultFile)) {
    return Refused(folder.native(), Holds(folder, kCheckpointFile)
                                        ? " holds an unfinished run; finish it with --resume, or "
                                          "end it where it is with --resume --max-steps STEP"
                                        : " holds no run; give the --out of `khop train`");
  }
  absl::StatusOr<SavedModel> model =
      Guard("result.json is damaged", [&] { return Load(folder, schema); });
  KHOP_RETURN_IF_ERROR(Within(model.status(), "cannot use the run ", folder.native()));
  return model;
}

std::string Sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return absl::BytesToHexString(digest);
}

}  // namespace khop
