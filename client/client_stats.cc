#include "client/client_stats.h"

#include <nlohmann/json.hpp>

namespace khop {

ClientStats ClientCounters::Read() const {
  return {
      {requests, retries, remote_bytes, cache_hits, cache_misses, server_wait_ns, batch_wait_ns}};
}

ClientStats ClientStats::Since(const ClientStats& earlier) const {
  return {{requests - earlier.requests, retries - earlier.retries,
           remote_bytes - earlier.remote_bytes, cache_hits - earlier.cache_hits,
           cache_misses - earlier.cache_misses, server_wait_ns - earlier.server_wait_ns,
           batch_wait_ns - earlier.batch_wait_ns}};
}

std::string ClientStats::ToJson() const {
  const auto seconds = [](int64_t ns) { return Seconds(std::chrono::nanoseconds(ns)).count(); };
  return nlohmann::ordered_json{{"requests", requests},
                                {"retries", retries},
                                {"remote_bytes", remote_bytes},
                                {"cache_hits", cache_hits},
                                {"cache_misses", cache_misses},
                                {"server_wait_seconds", seconds(server_wait_ns)},
                                {"batch_wait_seconds", seconds(batch_wait_ns)}}
      .dump();
}

}  // namespace khop
