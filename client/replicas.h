#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "client/directory.h"

namespace khop {

// The servers known to hold one run of chunks, and which of them answer. Threads may share it.
class Replicas {
 public:
  enum class Fault : uint8_t {
    // Its call failed at once, so trying it again costs little.
    kGone,
    // It kept silent or sent damage. It may well answer a scout and do so again.
    kUnsound,
  };

  explicit Replicas(Sighting first);

  // The first server, which stands for all in messages.
  const Sighting& first() const { return first_; }

  // The server with the fewest calls, by lot among equals, or null if all are lost. It counts as
  // having a call while the result is held.
  std::shared_ptr<const Sighting> Borrow();
  void Lose(const Sighting& server, Fault fault);
  bool IsLost(const Sighting& server) const;
  bool HasOtherThan(const Sighting& server) const;
  // Of a server that could help and does not accept this client, since the last one that did.
  absl::Status refusal() const;

  // Adds to `leads` those of `listed` that could help, and the lost servers. With `is_whole`, it
  // forgets the lost ones that are not listed.
  void AddLeads(std::span<const rpc::ServerEntry> listed, bool is_whole,
                std::vector<rpc::ServerEntry>& leads);
  // Takes it in if it has answered that it holds these chunks.
  void Offer(const Sighting& sighting);

 private:
  struct Replica {
    // Its further owners are its calls.
    std::shared_ptr<const Sighting> server;
    bool is_lost = false;
    int unsound_times = 0;
    // Until then it is the last choice.
    Clock::time_point shunned_until;
  };

  bool CouldHelp(const rpc::ServerEntry& entry) const;

  const Sighting first_;
  mutable absl::Mutex mutex_;
  // By address.
  std::map<std::string, Replica> replicas_ ABSL_GUARDED_BY(mutex_);
  absl::Status refusal_ ABSL_GUARDED_BY(mutex_);
  uint64_t turn_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace khop
