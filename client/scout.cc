#include "client/scout.h"

namespace khop {

Scout::Scout(std::shared_ptr<Directory> directory, std::vector<std::shared_ptr<Replicas>> sets)
    : directory_(std::move(directory)),
      sets_(std::move(sets)),
      thread_([this](const std::stop_token& stop) { Work(stop); }) {}

void Scout::Hurry() {
  const std::scoped_lock lock(mutex_);
  is_hurried_ = true;
  woken_.notify_one();
}

void Scout::Work(const std::stop_token& stop) {
  // A look costs the tracker a listing, and servers nothing unless they are new or lost.
  constexpr Seconds kInterval{2};
  constexpr Seconds kLeastInterval{0.1};
  do {
    std::unique_lock lock(mutex_);
    woken_.wait_for(lock, stop, kInterval, [this] { return is_hurried_; });
    is_hurried_ = false;
    lock.unlock();
    if (!stop.stop_requested()) Look(stop);
  } while (SleepFor(kLeastInterval, stop));
}

void Scout::Look(const std::stop_token& stop) {
  absl::StatusOr<std::vector<rpc::ServerEntry>> listed = directory_->List();
  const bool is_whole = listed.ok();
  if (!is_whole) listed.emplace();
  std::vector<rpc::ServerEntry> leads;
  for (const std::shared_ptr<Replicas>& set : sets_) set->AddLeads(*listed, is_whole, leads);
  // Each as it answers, since a frozen one takes seconds not to.
  directory_->Confirm(leads, stop, [this](const Sighting& sighting) {
    for (const std::shared_ptr<Replicas>& set : sets_) set->Offer(sighting);
  });
}

}  // namespace khop
