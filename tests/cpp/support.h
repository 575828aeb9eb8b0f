#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "base/files.h"
#include "client/loader.h"
#include "ingest/store.h"
#include "server/shard_server.h"

#define ASSERT_OK(expression) ASSERT_EQ((expression), absl::OkStatus())

namespace khop {

// The value, or an exception that fails the test with the status.
template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

MATCHER_P(FailsWith, text, "") { return !arg.ok() && arg.message().contains(text); }

ScratchFolder NewFolder();

// A graph kept in plain containers, which tests read as the truth.
struct ModelGraph {
  struct Edges {
    int source_type = 0;
    int destination_type = 0;
    std::vector<std::pair<InputRow, InputRow>> pairs;
  };
  static constexpr int kFeatureWidth = 5;

  // By type. Every third vertex trains.
  std::vector<int> sizes;
  std::vector<Edges> relations;

  // With hubs, self-loops, parallel edges and isolated vertices.
  static ModelGraph Random(uint64_t seed, int types, int max_size);

  // Ids are sparse, of both signs, and shared between types.
  static UserId IdOf(InputRow row) { return UserId{(int64_t{row} - 7) * 1'000'000'007'000}; }
  static float FeatureOf(int type, InputRow row, int column) {
    return static_cast<float>(type + 4 * (column + kFeatureWidth * row));
  }

  Schema Store(const StoreOptions& options, bool undirected = false) const;
};

// Servers in this process, behind real gRPC and a file tracker.
struct LocalCluster {
  LocalCluster(Path graph_path, int shards);

  std::unique_ptr<ShardServer> Serve(ShardSpec shard) const;
  // Maps no shard and caches nothing.
  Source Remote(Seconds timeout = Seconds(60)) const;

  Path graph;
  ScratchFolder tracker = NewFolder();
  std::vector<std::unique_ptr<ShardServer>> servers;
};

// Over the training vertices of type 0.
std::unique_ptr<Loader> TrainLoader(const std::shared_ptr<const Client>& client,
                                    const LoaderOptions& options);

// Each remaining batch, as all of its bytes.
std::vector<std::string> Drain(Loader& loader);

}  // namespace khop
