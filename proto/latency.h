#pragma once

#include <array>
#include <cstdint>

namespace khop {

// The upper bounds of `Work.Call.latencies` in proto/shard.proto, in seconds. They are part of the
// protocol.
inline constexpr auto kLatencyBounds = std::to_array<double>(
    {1e-5, 1.5e-5, 2e-5, 3e-5, 5e-5, 7e-5,  1e-4, 1.5e-4, 2e-4, 3e-4, 5e-4, 7e-4, 1e-3, 1.5e-3,
     2e-3, 3e-3,   5e-3, 7e-3, 0.01, 0.015, 0.02, 0.03,   0.05, 0.07, 0.1,  0.15, 0.2,  0.3,
     0.5,  0.7,    1,    1.5,  2,    3,     5,    7,      10,   15,   20,   30});

// Calls by their latency. The last took longer than every bound.
using Latencies = std::array<int64_t, kLatencyBounds.size() + 1>;

}  // namespace khop
