#pragma once

#include <memory>

#include "tracker/tracker.h"

namespace khop {

// A client of the `TrackerServer` at `address`.
std::unique_ptr<Tracker> OpenRpcTracker(const HostPort& address, const Access& access);

}  // namespace khop
