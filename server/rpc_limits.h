#pragma once

#include "base/rpc.h"
#include "proto/limits.h"
#include "server/admission.h"

namespace khop {

inline constexpr RpcLimits kShardRpcLimits{
    // Twice the largest lawful request, so that one somewhat past a limit is told which.
    .request_bytes = 2 * kMaxCallRows * sizeof(int64_t),
    // Those beyond the admitted calls' answer `Describe`, and tell other callers to come back.
    .threads = 2 * Capacity{}.calls,
    // Requests still arriving. gRPC slows their senders as it nears this.
    .buffer_bytes = size_t{2} << 30};

}  // namespace khop
