#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graph/schema.h"
#include "proto/latency.h"

// What a server says of itself, in a form that adds up over servers.
namespace khop {

struct Sighting;

template <typename Value>
using NamedValues = std::vector<std::pair<std::string, Value>>;
using NamedCounts = NamedValues<int64_t>;

inline constexpr std::array kReportedPercentiles = {50, 90, 99};

// The latency in seconds that `fraction` of the calls kept to, if there were any. Within a bucket
// it interpolates, as Prometheus does.
std::optional<double> Percentile(const Latencies& latencies, double fraction);

// A part of the graph.
struct GraphShare {
  NamedCounts vertices;
  NamedCounts edges;
  // By vertex type.
  NamedValues<NamedCounts> splits;
  int64_t training_vertices = 0;
  int64_t stored_bytes = 0;

  void Add(const GraphShare& other);
};

// One kind of call, since the start.
struct CallStats {
  int64_t requests = 0;
  int64_t cancelled = 0;
  // By status code, without those that never came up.
  NamedCounts errors;
  int64_t received_bytes = 0;
  int64_t sent_bytes = 0;
  Latencies latencies{};
  Latencies recent_latencies{};
};

// A second, over the last ten or so.
struct WorkRates {
  double requests = 0;
  double errors = 0;
  double sampled_edges = 0;
  double received_bytes = 0;
  double sent_bytes = 0;
};

struct ServerLoad {
  int64_t memory_bytes = 0;
  // Calls now, of which the queued ones wait for their turn.
  int64_t active = 0;
  int64_t queued = 0;
  // Since the start.
  int64_t requests = 0;
  int64_t errors = 0;
  int64_t sampled_edges = 0;
  int64_t received_bytes = 0;
  int64_t sent_bytes = 0;
  NamedValues<CallStats> calls;
  WorkRates rates;

  void Add(const ServerLoad& other);
};

struct ServerStats : GraphShare, ServerLoad {
  ShardSpec shard;
  ChunkRange chunks;
  std::string address;
  // If false, the tracker lists it and it does not answer, and all else is empty.
  bool serving = false;
  std::string version;
  double uptime_seconds = 0;
  std::string graph_path;
  // Empty without --metrics.
  std::string metrics_url;
  // It and this client do not accept each other's credentials.
  bool refusing = false;

  static ServerStats Of(const Sighting& server);
  std::string_view state() const {
    return serving ? "serving" : refusing ? "refusing" : "unreachable";
  }
};

}  // namespace khop
