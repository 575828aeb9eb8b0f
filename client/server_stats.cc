#include "client/server_stats.h"

#include <algorithm>
#include <numeric>

#include "client/directory.h"

namespace khop {
namespace {

// The value of that name, which is appended if it is new.
template <typename Value>
Value& At(NamedValues<Value>& values, const std::string& name) {
  const auto found = std::ranges::find(values, name, &std::pair<std::string, Value>::first);
  return found != values.end() ? found->second : values.emplace_back(name, Value()).second;
}

void AddCounts(const NamedCounts& counts, NamedCounts& sums) {
  for (const auto& [name, count] : counts) At(sums, name) += count;
}

template <typename Counts>
void AddLatencies(const Counts& counts, Latencies& sums) {
  for (size_t i = 0; i < std::min<size_t>(counts.size(), sums.size()); ++i) sums[i] += counts[i];
}

GraphShare ShareOf(const rpc::Description& server) {
  GraphShare share{.training_vertices = server.training_vertices(),
                   .stored_bytes = server.stored_bytes()};
  for (const rpc::Count& type : server.vertices()) {
    share.vertices.emplace_back(type.name(), type.count());
  }
  for (const rpc::Count& relation : server.edges()) {
    share.edges.emplace_back(relation.name(), relation.count());
  }
  for (const rpc::Description::Split& split : server.splits()) {
    At(share.splits, split.type()).emplace_back(split.name(), split.count());
  }
  return share;
}

WorkRates RatesOf(const rpc::Work& work) {
  if (work.seconds() <= 0) return {};
  const auto rate = [&](int64_t count) { return static_cast<double>(count) / work.seconds(); };
  WorkRates rates{.sampled_edges = rate(work.sampled_edges())};
  for (const rpc::Work::Call& call : work.calls()) {
    rates.requests += rate(call.requests());
    for (const rpc::Count& errors : call.errors()) rates.errors += rate(errors.count());
    rates.received_bytes += rate(call.received_bytes());
    rates.sent_bytes += rate(call.sent_bytes());
  }
  return rates;
}

ServerLoad LoadOf(const rpc::Description& server) {
  ServerLoad load{.memory_bytes = server.resident_bytes(),
                  .active = server.active(),
                  .queued = server.queued(),
                  .requests = server.requests(),
                  .sampled_edges = server.sampled_edges(),
                  .rates = RatesOf(server.recent())};
  for (const rpc::Work::Call& call : server.since_start().calls()) {
    CallStats& stats = At(load.calls, call.name());
    stats = {.requests = call.requests(),
             .cancelled = call.cancelled(),
             .received_bytes = call.received_bytes(),
             .sent_bytes = call.sent_bytes()};
    AddLatencies(call.latencies(), stats.latencies);
    for (const rpc::Count& errors : call.errors()) {
      if (errors.count() > 0) stats.errors.emplace_back(errors.name(), errors.count());
      load.errors += errors.count();
    }
    load.received_bytes += call.received_bytes();
    load.sent_bytes += call.sent_bytes();
  }
  for (const rpc::Work::Call& call : server.recent().calls()) {
    AddLatencies(call.latencies(), At(load.calls, call.name()).recent_latencies);
  }
  return load;
}

}  // namespace

std::optional<double> Percentile(const Latencies& latencies, double fraction) {
  double rank = fraction * std::accumulate(latencies.begin(), latencies.end(), 0.0);
  if (rank <= 0) return std::nullopt;
  double low = 0;
  for (size_t i = 0; i < kLatencyBounds.size(); low = kLatencyBounds[i++]) {
    const auto calls = static_cast<double>(latencies[i]);
    if (rank <= calls) return low + (kLatencyBounds[i] - low) * rank / calls;
    rank -= calls;
  }
  return low;
}

void GraphShare::Add(const GraphShare& other) {
  AddCounts(other.vertices, vertices);
  AddCounts(other.edges, edges);
  for (const auto& [type, counts] : other.splits) AddCounts(counts, At(splits, type));
  training_vertices += other.training_vertices;
  stored_bytes += other.stored_bytes;
}

void ServerLoad::Add(const ServerLoad& other) {
  for (const auto figure : {&ServerLoad::memory_bytes, &ServerLoad::active, &ServerLoad::queued,
                            &ServerLoad::requests, &ServerLoad::errors, &ServerLoad::sampled_edges,
                            &ServerLoad::received_bytes, &ServerLoad::sent_bytes}) {
    this->*figure += other.*figure;
  }
  for (const auto rate : {&WorkRates::requests, &WorkRates::errors, &WorkRates::sampled_edges,
                          &WorkRates::received_bytes, &WorkRates::sent_bytes}) {
    rates.*rate += other.rates.*rate;
  }
  for (const auto& [name, call] : other.calls) {
    CallStats& sum = At(calls, name);
    for (const auto figure : {&CallStats::requests, &CallStats::cancelled,
                              &CallStats::received_bytes, &CallStats::sent_bytes}) {
      sum.*figure += call.*figure;
    }
    AddCounts(call.errors, sum.errors);
    AddLatencies(call.latencies, sum.latencies);
    AddLatencies(call.recent_latencies, sum.recent_latencies);
  }
}

ServerStats ServerStats::Of(const Sighting& server) {
  // What answered at a silent entry's address may have been another server.
  const rpc::Description& description =
      server.is_serving() ? server.description : rpc::Description::default_instance();
  return {ShareOf(description),     LoadOf(description),
          server.shard(),           server.chunks(),
          server.entry.address(),   server.is_serving(),
          description.version(),    description.since_start().seconds(),
          description.graph_path(), description.metrics_url(),
          !server.refusal.ok()};
}

}  // namespace khop
