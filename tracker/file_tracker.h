#pragma once

#include <memory>

#include "tracker/tracker.h"

namespace khop {

// A folder that all hosts share, with one JSON file per server. It suits NFS: each file has one
// writer and appears by a rename, readers find files by listing, and no file's time is read.
std::unique_ptr<Tracker> OpenFileTracker(Path folder);

}  // namespace khop
