#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "graph/schema.h"

namespace khop {

struct TrainOptions {
  std::string model = "gcn";
  // One per layer, from the seeds outwards.
  std::vector<int64_t> fanouts = {15, 10};
  // If empty, those of training.
  std::vector<int64_t> eval_fanouts;
  int64_t hidden = 64;
  double dropout = 0.5;
  double input_dropout = 0;
  bool normalize_features = false;
  double learning_rate = 0.01;
  double weight_decay = 5e-4;
  int64_t epochs = 30;
  // Over all epochs. 0 is no limit.
  int64_t max_steps = 0;
  int64_t global_batch_size = 1024;
  uint64_t seed = 0;
  bool evaluate = true;
  // "auto", "cpu" or "cuda".
  std::string device = "auto";
  // Threads of this rank. 0 divides the host's cores among its ranks.
  int threads = 0;
  // The run's folder. If empty, a new one under khop-runs.
  Path out;
  bool replace_out = false;

  absl::Status Validate() const;

  // Everything that ranks must agree on, by the name of its flag.
  std::map<std::string, std::string> SharedSettings() const;
};

// Fails if this build or this host cannot train on `device`.
absl::Status CheckDevice(const std::string& device);

// Fails unless the graph has one vertex type and one relation, features, labels and a train split.
absl::Status CheckTrainable(const Schema& schema);

}  // namespace khop
