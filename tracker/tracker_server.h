#pragma once

#include <memory>

#include "base/rpc.h"

namespace khop {

// The RPC tracker. It serves until it is destroyed.
absl::StatusOr<std::unique_ptr<RpcServer>> StartTrackerServer(const HostPort& listen,
                                                              const Access& access = {});

}  // namespace khop
