#include "server/admission.h"

#include <algorithm>

#include "base/resources.h"

namespace khop {
namespace {

// gRPC does not wake a thread whose call has died. Looking this often costs a full queue little.
constexpr Seconds kLookInterval{0.1};

}  // namespace

Capacity Capacity::OfThisHost() {
  Capacity capacity;
  capacity.computing = std::max(capacity.computing, 2 * AvailableCores());
  // The rest is for the graph's pages.
  capacity.bytes = std::min(capacity.bytes, AvailableMemory() / 4);
  return capacity;
}

Admission::Load Admission::load() const {
  const std::scoped_lock lock(mutex_);
  return total_;
}

int Admission::queued() const {
  const std::scoped_lock lock(mutex_);
  return queued_;
}

bool Admission::HasRoom(const Ticket& ticket, size_t bytes) const {
  const auto found = by_peer_.find(ticket.peer_);
  const Load held = found == by_peer_.end() ? Load{} : found->second;
  if (!ticket.place_ && held.calls + total_.calls >= capacity_.calls) return false;
  // However small the server, a call that is alone fits, or its client would try for ever.
  const bool is_alone = total_.calls == (ticket.place_ ? 1 : 0);
  return is_alone || held.bytes - ticket.bytes_ + total_.bytes + bytes <= capacity_.bytes;
}

void Admission::HangUpOnStalled() {
  const Clock::time_point now = Clock::now();
  for (Ticket* ticket : tickets_) {
    if (!ticket->delivering_since_ || now - *ticket->delivering_since_ < capacity_.stall) continue;
    ticket->delivering_since_.reset();
    ticket->line_.HangUp();
  }
}

void Admission::EndTurn(Ticket& ticket) {
  if (!std::exchange(ticket.has_turn_, false)) return;
  if (queued_ == 0) {
    --computing_;
    return;
  }
  Ticket& next = **std::ranges::find(tickets_, true, &Ticket::is_queued_);
  --queued_;
  next.is_queued_ = false;
  next.has_turn_ = true;
  next.turn_.notify_one();
}

Admission::Ticket::~Ticket() {
  const std::scoped_lock lock(admission_.mutex_);
  if (!place_) return;
  admission_.EndTurn(*this);
  admission_.tickets_.erase(*place_);
  const auto held = admission_.by_peer_.find(peer_);
  for (Load* load : {&admission_.total_, &held->second}) {
    --load->calls;
    load->bytes -= bytes_;
  }
  if (held->second.calls == 0) admission_.by_peer_.erase(held);
}

absl::Status Admission::Ticket::Reserve(size_t bytes) {
  const std::scoped_lock lock(admission_.mutex_);
  if (!admission_.HasRoom(*this, bytes)) {
    admission_.HangUpOnStalled();
    return absl::ResourceExhaustedError(
        absl::StrCat("the server is busy with ", admission_.total_.calls, " calls that hold ",
                     admission_.total_.bytes >> 20, " MiB; try again, or add servers"));
  }
  Load& held = admission_.by_peer_[peer_];
  if (!place_) {
    place_ = admission_.tickets_.insert(admission_.tickets_.end(), this);
    ++held.calls;
    ++admission_.total_.calls;
  }
  for (size_t* count : {&bytes_, &held.bytes, &admission_.total_.bytes}) *count += bytes;
  return absl::OkStatus();
}

absl::Status Admission::Ticket::AwaitTurn() {
  std::unique_lock lock(admission_.mutex_);
  delivering_since_.reset();
  if (admission_.computing_ < admission_.capacity_.computing) {
    ++admission_.computing_;
    has_turn_ = true;
    return absl::OkStatus();
  }
  is_queued_ = true;
  ++admission_.queued_;
  while (true) {
    turn_.wait_for(lock, kLookInterval, [this] { return has_turn_; });
    lock.unlock();
    const bool is_dead = line_.IsDead();
    lock.lock();
    if (is_dead) break;
    if (has_turn_) return absl::OkStatus();
  }
  if (std::exchange(is_queued_, false)) --admission_.queued_;
  admission_.EndTurn(*this);
  return absl::CancelledError("the client left");
}

void Admission::Ticket::BeginDelivery() {
  const std::scoped_lock lock(admission_.mutex_);
  admission_.EndTurn(*this);
  delivering_since_ = Clock::now();
}

}  // namespace khop
