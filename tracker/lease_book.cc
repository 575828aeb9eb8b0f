#include "tracker/lease_book.h"

namespace khop {

bool LeaseBook::Observe(const rpc::ServerEntry& entry) {
  const Clock::time_point now = Clock::now();
  const absl::MutexLock lock(mutex_);
  const auto [place, is_new] = records_.try_emplace(entry.incarnation());
  Record& record = place->second;
  if (is_new || record.entry.renewals() != entry.renewals()) {
    record.expiry = now + std::chrono::milliseconds(entry.lease_ms());
  }
  record.entry = entry;
  return now < record.expiry;
}

bool LeaseBook::IsLongDead(uint64_t incarnation) {
  // NFS may show a file as it was a minute ago, which is six leases.
  constexpr int kLeases = 12;
  const absl::MutexLock lock(mutex_);
  const auto found = records_.find(incarnation);
  return found != records_.end() &&
         Clock::now() > found->second.expiry +
                            kLeases * std::chrono::milliseconds(found->second.entry.lease_ms());
}

void LeaseBook::Forget(uint64_t incarnation) {
  const absl::MutexLock lock(mutex_);
  records_.erase(incarnation);
}

std::vector<rpc::ServerEntry> LeaseBook::Sweep() {
  const Clock::time_point now = Clock::now();
  const absl::MutexLock lock(mutex_);
  std::erase_if(records_, [now](const auto& each) { return each.second.expiry <= now; });
  std::vector<rpc::ServerEntry> live;
  live.reserve(records_.size());
  for (const auto& [incarnation, record] : records_) live.push_back(record.entry);
  return live;
}

}  // namespace khop
