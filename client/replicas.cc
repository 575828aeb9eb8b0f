#include "client/replicas.h"

#include <algorithm>
#include <tuple>

#include "absl/random/random.h"
#include "base/random.h"

namespace khop {
namespace {

// An address can outlive its server.
uint64_t IncarnationOf(const Sighting& server) { return server.description.entry().incarnation(); }

}  // namespace

Replicas::Replicas(Sighting first)
    : first_(std::move(first)), turn_(absl::Uniform<uint32_t>(absl::BitGen())) {
  Offer(first_);
}

std::shared_ptr<const Sighting> Replicas::Borrow() {
  const Clock::time_point now = Clock::now();
  const absl::MutexLock lock(mutex_);
  const Replica* best = nullptr;
  std::tuple<bool, int64_t, uint64_t> least;
  // Not plain rotation, which a batch's fixed number of calls could fall in step with.
  uint64_t lot = Mix(++turn_);
  for (const auto& [address, replica] : replicas_) {
    const decltype(least) cost{now < replica.shunned_until, replica.server.use_count(),
                               lot = Mix(lot)};
    if (replica.is_lost || (best != nullptr && least < cost)) continue;
    best = &replica;
    least = cost;
  }
  return best == nullptr ? nullptr : best->server;
}

void Replicas::Lose(const Sighting& server, Fault fault) {
  constexpr int kMostDoublings = 6;
  const absl::MutexLock lock(mutex_);
  const auto found = replicas_.find(server.entry.address());
  // A call can fail after its server has been confirmed anew.
  if (found == replicas_.end() || found->second.server.get() != &server) return;
  Replica& replica = found->second;
  if (std::exchange(replica.is_lost, true) || fault == Fault::kGone) return;
  const Clock::time_point now = Clock::now();
  if (now > replica.shunned_until + std::chrono::minutes(1)) replica.unsound_times = 0;
  replica.shunned_until =
      now + std::chrono::seconds(4 << std::min(replica.unsound_times++, kMostDoublings));
}

bool Replicas::IsLost(const Sighting& server) const {
  const absl::MutexLock lock(mutex_);
  const auto found = replicas_.find(server.entry.address());
  return found == replicas_.end() || found->second.is_lost ||
         IncarnationOf(*found->second.server) != IncarnationOf(server);
}

bool Replicas::HasOtherThan(const Sighting& server) const {
  const absl::MutexLock lock(mutex_);
  return std::ranges::any_of(replicas_, [&](const auto& each) {
    return !each.second.is_lost && IncarnationOf(*each.second.server) != IncarnationOf(server);
  });
}

absl::Status Replicas::refusal() const {
  const absl::MutexLock lock(mutex_);
  return refusal_;
}

bool Replicas::CouldHelp(const rpc::ServerEntry& entry) const {
  return entry.fingerprint() == first_.entry.fingerprint() &&
         ChunkRange{entry.first_chunk(), entry.end_chunk()}.Contains(first_.chunks());
}

void Replicas::AddLeads(std::span<const rpc::ServerEntry> listed, bool is_whole,
                        std::vector<rpc::ServerEntry>& leads) {
  const absl::MutexLock lock(mutex_);
  std::erase_if(replicas_, [&](const auto& each) {
    return is_whole && each.second.is_lost &&
           !std::ranges::contains(listed, each.first, &rpc::ServerEntry::address);
  });
  for (const auto& [address, replica] : replicas_) {
    if (replica.is_lost) leads.push_back(replica.server->entry);
  }
  for (const rpc::ServerEntry& entry : listed) {
    const auto known = replicas_.find(entry.address());
    const bool is_new =
        known == replicas_.end() || IncarnationOf(*known->second.server) != entry.incarnation();
    if (is_new && CouldHelp(entry)) leads.push_back(entry);
  }
}

// Its own answer counts, so a server that restarts at its old address needs no tracker.
void Replicas::Offer(const Sighting& sighting) {
  const absl::MutexLock lock(mutex_);
  if (!sighting.refusal.ok() && CouldHelp(sighting.entry)) refusal_ = sighting.refusal;
  if (!CouldHelp(sighting.description.entry())) return;
  refusal_ = absl::OkStatus();
  Replica& replica = replicas_[sighting.entry.address()];
  if (replica.server != nullptr && !replica.is_lost &&
      IncarnationOf(*replica.server) == IncarnationOf(sighting))
    return;
  replica.server = std::make_shared<const Sighting>(sighting);
  replica.is_lost = false;
}

}  // namespace khop
