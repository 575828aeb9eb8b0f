#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/patience.h"
#include "trainer/choices.h"
#include "trainer/ranks.h"

namespace khop {

// Values as text, by the names of their flags.
using Settings = std::map<std::string, std::string>;

struct ModelOptions {
  Architecture architecture = Architecture::kGcn;
  int64_t hidden = 64;
  // Only GAT has heads.
  int64_t heads = 4;
  bool residual = false;
  Norm norm = Norm::kNone;
  // Only for GCN.
  bool edge_weights = false;
  bool normalize_features = false;
  double dropout = 0.5;
  double input_dropout = 0;
};

// Where and how one process computes.
struct DeviceOptions {
  DeviceKind kind = DeviceKind::kAuto;
  // The GPU of each local rank. If empty, local rank r takes GPU r.
  std::vector<int> ids;
  Precision precision = Precision::kFloat32;
  // 0 divides the host's cores among its ranks.
  int threads = 0;
  // The most that a GPU may spend on keeping all features. By default a quarter of its free memory.
  size_t gpu_cache_bytes = kAutomatic;
  static constexpr size_t kAutomatic = SIZE_MAX;

  bool asks_for_gpu() const { return kind == DeviceKind::kCuda || !ids.empty(); }
  const char* gpu_flag() const { return ids.empty() ? "--device cuda" : "--device-ids"; }
  // Fails if this build cannot do as asked.
  absl::Status CheckBuild() const;
};

struct TrainOptions {
  ModelOptions model;
  DeviceOptions device;
  // How long a rank may be silent before the others take it for dead.
  Seconds rank_timeout = kDefaultRankTimeout;
  // One per layer, from the seeds outwards.
  std::vector<int64_t> fanouts = {15, 10};
  // If empty, those of training.
  std::vector<int64_t> eval_fanouts;
  Standardize standardize = Standardize::kAuto;
  // Chooses the best epoch.
  Metric metric = Metric::kAuto;
  double learning_rate = 0.01;
  double weight_decay = 5e-4;
  int64_t epochs = 30;
  // Over all epochs. 0 is no limit.
  int64_t max_steps = 0;
  // Ends the run after this many epochs without a better one. 0 never does.
  int64_t patience = 0;
  int64_t global_batch_size = 1024;
  uint64_t seed = 0;
  bool evaluate = true;
  // The run's folder. If empty, a new one under khop-runs.
  Path out;
  bool replace_out = false;
  bool resume = false;
  Seconds checkpoint_interval{60};

  absl::Status Validate() const;

  // What decides each step and the best epoch, and so must not change when a run is resumed.
  Settings Recipe() const;
  // That, and how long the run is. All ranks must agree on these.
  Settings SharedSettings() const;
};

}  // namespace khop
