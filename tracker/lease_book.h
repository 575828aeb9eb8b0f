#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "base/patience.h"
#include "proto/tracker.pb.h"

namespace khop {

// Judges leases by the reader's own clock, so hosts need not agree on the time: an entry lives
// while its counter of renewals is seen to change. Threads may share it.
class LeaseBook {
 public:
  // Returns whether the entry's lease still runs.
  bool Observe(const rpc::ServerEntry& entry);
  // Whether it has gone unrenewed for so many leases that no cache of a file system explains it.
  bool IsLongDead(uint64_t incarnation);
  void Forget(uint64_t incarnation);
  // Returns the live entries and forgets the rest.
  std::vector<rpc::ServerEntry> Sweep();

 private:
  struct Record {
    rpc::ServerEntry entry;
    Clock::time_point expiry;
  };

  absl::Mutex mutex_;
  std::map<uint64_t, Record> records_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace khop
