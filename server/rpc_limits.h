#pragma once

#include "base/rpc.h"

namespace khop {

inline constexpr RpcLimits kShardRpcLimits{
    .request_bytes = kMaxMessageBytes, .threads = 1024, .buffer_bytes = size_t{4} << 30};

}  // namespace khop
