#pragma once

#include <memory>
#include <thread>

#include "tracker/tracker.h"

namespace khop {

// Keeps an entry published, through outages of the tracker, and withdraws it when destroyed.
class Lease {
 public:
  // Fails only if the tracker is unusable. One that is merely not up yet is tried again.
  static absl::StatusOr<std::unique_ptr<Lease>> Take(std::unique_ptr<Tracker> tracker,
                                                     rpc::ServerEntry entry);
  ~Lease();

 private:
  Lease(std::unique_ptr<Tracker> tracker, rpc::ServerEntry entry)
      : tracker_(std::move(tracker)), entry_(std::move(entry)) {}

  void KeepRenewing(const std::stop_token& stop);

  std::unique_ptr<Tracker> tracker_;
  rpc::ServerEntry entry_;
  std::jthread renewer_;
};

}  // namespace khop
