#include "trainer/results.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "absl/time/clock.h"

namespace khop {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kResultFile = "result.json";
constexpr std::string_view kWeightsFile = "weights.pt";

Json ToJson(const std::optional<Metrics>& metrics) {
  if (!metrics) return nullptr;
  return {{"loss", metrics->loss}, {"accuracy", metrics->accuracy}};
}

}  // namespace

absl::Status CheckRunFolder(const TrainOptions& options) {
  if (options.out.empty() || options.replace_out) return absl::OkStatus();
  for (const std::string_view name : {kResultFile, kWeightsFile}) {
    std::error_code ignored;
    if (!std::filesystem::exists(options.out / name, ignored)) continue;
    return Refused((options.out / name).native(),
                   " exists; choose another --out, or pass --force to replace that run");
  }
  return absl::OkStatus();
}

absl::StatusOr<Path> MakeRunFolder(const TrainOptions& options) {
  KHOP_RETURN_IF_ERROR(CheckRunFolder(options));
  Path folder = options.out;
  if (folder.empty()) {
    folder = absl::StrCat("khop-runs/",
                          absl::FormatTime("%Y%m%d-%H%M%S-", absl::Now(), absl::LocalTimeZone()),
                          getpid());
  }
  KHOP_RETURN_IF_ERROR(MakeFolders(folder));
  // Better now than after the last epoch.
  if (access(folder.c_str(), W_OK) != 0) {
    return SystemError(LastError(), "cannot write to ", folder.native());
  }
  return folder;
}

absl::Status SaveRun(const TrainOptions& options, const TrainResult& result,
                     std::string_view weights_file) {
  const Json json = {{"val", ToJson(result.validation)},
                     {"test", ToJson(result.test)},
                     {"best_epoch", result.best_epoch},
                     {"final_train_loss", result.final_train_loss},
                     {"steps", result.steps},
                     {"seconds_per_step", result.seconds_per_step},
                     {"weights_sha256", result.weights_sha256},
                     {"fingerprint", result.fingerprint},
                     {"settings", options.SharedSettings()}};
  KHOP_RETURN_IF_ERROR(PublishFile(result.folder / kWeightsFile, weights_file));
  return PublishFile(result.folder / kResultFile, json.dump(2) + "\n");
}

}  // namespace khop
