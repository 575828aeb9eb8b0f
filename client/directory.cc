#include "client/directory.h"

#include <algorithm>
#include <latch>
#include <tuple>

#include "base/rpc.h"

namespace khop {
namespace {

// Whether the server that answered is the one that was listed.
bool Confirms(const rpc::ServerEntry& answer, const rpc::ServerEntry& listed) {
  return answer.incarnation() == listed.incarnation() &&
         answer.fingerprint() == listed.fingerprint() && answer.shard() == listed.shard() &&
         answer.shards() == listed.shards() && answer.first_chunk() == listed.first_chunk() &&
         answer.end_chunk() == listed.end_chunk();
}

void Judge(const absl::Status& call, Sighting& sighting) {
  if (call.ok() && Confirms(sighting.description.entry(), sighting.entry)) {
    sighting.state = Sighting::State::kServing;
  } else if (absl::IsUnauthenticated(call)) {
    sighting.state = Sighting::State::kRefusing;
    sighting.refusal = Within(call, sighting.Name());
  }
}

}  // namespace

std::string Sighting::Name() const {
  return absl::StrCat("shard ", shard().ToString(), " at ", entry.address());
}

absl::StatusOr<std::shared_ptr<Directory>> Directory::Open(const std::string& tracker_uri,
                                                           const Access& access) {
  KHOP_ASSIGN_OR_RETURN(const TrackerLocation location, ParseTrackerUri(tracker_uri));
  auto directory = std::make_shared<Directory>();
  directory->tracker_uri_ = tracker_uri;
  directory->tracker_ = Tracker::Open(location, access);
  directory->access_ = access;
  return directory;
}

Sighting Directory::Prepare(const rpc::ServerEntry& entry) {
  const absl::MutexLock lock(mutex_);
  Contact& contact = contacts_.try_emplace(entry.incarnation(), entry.renewals()).first->second;
  Sighting sighting{.entry = entry, .seen_renewing = entry.renewals() != contact.first_renewals};
  const absl::StatusOr<HostPort> address = HostPort::Parse(entry.address());
  if (!address.ok()) return sighting;
  if (IsLoopback(address->host) && entry.host_id() != host_id_) {
    sighting.state = Sighting::State::kForeignLoopback;
    return sighting;
  }
  if (contact.stub == nullptr)
    contact.stub = rpc::Shard::NewStub(OpenChannel(entry.address(), access_));
  sighting.stub = contact.stub;
  return sighting;
}

absl::StatusOr<std::vector<rpc::ServerEntry>> Directory::List() {
  KHOP_ASSIGN_OR_RETURN(std::vector<rpc::ServerEntry> entries, tracker_->List());
  // A channel to a server that has gone would keep trying to connect.
  const absl::MutexLock lock(mutex_);
  std::erase_if(contacts_, [&](const auto& contact) {
    return !std::ranges::contains(entries, contact.first, &rpc::ServerEntry::incarnation);
  });
  return entries;
}

std::vector<Sighting> Directory::Confirm(std::span<const rpc::ServerEntry> entries,
                                         const std::stop_token& stop,
                                         const std::function<void(const Sighting&)>& answered) {
  std::vector<Sighting> sightings;
  sightings.reserve(entries.size());
  for (const rpc::ServerEntry& entry : entries) sightings.push_back(Prepare(entry));

  const rpc::DescribeRequest request;
  std::vector<grpc::ClientContext> contexts(sightings.size());
  const auto pending = std::make_shared<std::latch>(std::ssize(sightings));
  for (size_t i = 0; i < sightings.size(); ++i) {
    Sighting& sighting = sightings[i];
    if (sighting.stub == nullptr) {
      pending->count_down();
      continue;
    }
    SetTimeout(contexts[i], kQuickCallTimeout);
    sighting.stub->async()->Describe(&contexts[i], &request, &sighting.description,
                                     [&sighting, &answered, pending](const grpc::Status& status) {
                                       Judge(FromGrpc(status), sighting);
                                       if (answered) answered(sighting);
                                       pending->count_down();
                                     });
  }
  const std::stop_callback on_stop(stop, [&] {
    for (grpc::ClientContext& context : contexts) context.TryCancel();
  });
  pending->wait();
  return sightings;
}

absl::StatusOr<std::vector<Sighting>> Directory::Survey(const std::stop_token& stop) {
  KHOP_ASSIGN_OR_RETURN(const std::vector<rpc::ServerEntry> entries, List());
  std::vector<Sighting> sightings = Confirm(entries, stop);
  std::ranges::sort(sightings, {}, [](const Sighting& each) {
    return std::tuple(each.entry.shards(), each.entry.shard(), each.entry.address());
  });
  return sightings;
}

}  // namespace khop
