#include "tracker/lease.h"

#include <glog/logging.h>

#include "base/patience.h"

namespace khop {

absl::StatusOr<std::unique_ptr<Lease>> Lease::Take(std::unique_ptr<Tracker> tracker,
                                                   rpc::ServerEntry entry) {
  absl::Status first = tracker->Publish(entry);
  if (absl::IsUnauthenticated(first)) return first;
  if (!first.ok() && !absl::IsUnavailable(first)) return Within(first, "the tracker is unusable");
  std::unique_ptr<Lease> lease(new Lease(std::move(tracker), std::move(entry)));
  lease->renewer_ =
      std::jthread([self = lease.get()](const std::stop_token& stop) { self->KeepRenewing(stop); });
  return lease;
}

Lease::~Lease() {
  renewer_.request_stop();
  renewer_.join();
  // If this fails, the entry expires.
  tracker_->Withdraw(entry_.incarnation()).IgnoreError();
}

void Lease::KeepRenewing(const std::stop_token& stop) {
  // Many renewals to a lease, so that it survives a busy host or a slow file system.
  constexpr int kRenewalsPerLease = 10;
  const Seconds interval = std::chrono::milliseconds(entry_.lease_ms()) / kRenewalsPerLease;
  absl::Status last;
  while (SleepFor(interval, stop)) {
    entry_.set_renewals(entry_.renewals() + 1);
    const absl::Status status = tracker_->Publish(entry_);
    // A tracker that comes up and refuses this server is news, even after one that was down.
    LOG_IF(WARNING, !status.ok() && status.code() != last.code())
        << status.message() << "; serving and trying again";
    LOG_IF(INFO, !last.ok() && status.ok()) << "registered with the tracker";
    last = status;
  }
}

}  // namespace khop
