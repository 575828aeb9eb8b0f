#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "base/patience.h"
#include "base/status.h"

namespace khop {

// How much work a server takes on at once.
struct Capacity {
  // Calls that compute. Far more than the cores: some wait for the disk, and once calls queue, each
  // piece costs a hand-over between threads. With 8 on 2 cores, that took a fifth of the
  // throughput.
  int computing = 64;
  // Calls that compute, wait their turn, or wait for their client to read. Each has a thread. A
  // loader has three under way for each of its cores.
  int calls = 512;
  // Of their requests and buffers. A usual call takes 1 to 4 MiB.
  size_t bytes = size_t{2} << 30;
  // A client that takes no piece for so long has stopped: a piece needs 0.4 s at 10 Mbit/s.
  Seconds stall{2};

  static Capacity OfThisHost();
};

// The client's end of a call.
class CallLine {
 public:
  virtual ~CallLine() = default;
  // The same for all calls of one connection.
  virtual std::string Peer() const = 0;
  // Whether the call was cancelled or has expired.
  virtual bool IsDead() const = 0;
  // Any thread may call this. It must not wait.
  virtual void HangUp() = 0;
};

// Decides which calls a server takes, and whose turn it is to compute. Threads may share it.
//
// A peer gets more only while it holds less than is free, so none can fill the server. The oldest
// call computes first, which frees memory soonest. A call that is turned away ends those whose
// clients have stopped reading, so that its next attempt finds room.
class Admission {
 public:
  // One call's place, held by its thread. `line` must outlive it.
  class Ticket {
   public:
    Ticket(Admission& admission, CallLine& line)
        : admission_(admission), line_(line), peer_(line.Peer()) {}
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    // Takes a place if it has none, and so many more bytes, or fails with RESOURCE_EXHAUSTED.
    absl::Status Reserve(size_t bytes);
    // Waits until the call, which has a place, may compute. CANCELLED if it dies first.
    absl::Status AwaitTurn();
    // Ends the turn. Until it awaits the next, the call waits for its client.
    void BeginDelivery();

   private:
    friend class Admission;

    Admission& admission_;
    CallLine& line_;
    const std::string peer_;
    // The rest is guarded by the admission's mutex.
    std::optional<std::list<Ticket*>::iterator> place_;
    size_t bytes_ = 0;
    bool is_queued_ = false;
    bool has_turn_ = false;
    std::optional<Clock::time_point> delivering_since_;
    std::condition_variable turn_;
  };

  struct Load {
    int calls = 0;
    size_t bytes = 0;
  };

  explicit Admission(const Capacity& capacity) : capacity_(capacity) {}

  Load load() const;
  int queued() const;

 private:
  // These need the mutex.
  bool HasRoom(const Ticket& ticket, size_t bytes) const;
  void HangUpOnStalled();
  void EndTurn(Ticket& ticket);

  const Capacity capacity_;
  mutable std::mutex mutex_;
  // The oldest first.
  std::list<Ticket*> tickets_;
  Load total_;
  absl::flat_hash_map<std::string, Load> by_peer_;
  int computing_ = 0;
  int queued_ = 0;
};

}  // namespace khop
