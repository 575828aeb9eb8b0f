#include "client/remote_shard.h"

#include <optional>

#include "absl/cleanup/cleanup.h"
#include "absl/random/random.h"
#include "client/exchanges.h"
#include "client/stream_call.h"
#include "graph/manifest.h"

namespace khop {
namespace {

using Stub = rpc::Shard::Stub;

constexpr std::chrono::milliseconds kTick{100};
// A reply comes in pieces that take milliseconds each. It doubles with each move, so that work
// which is slow on every replica still ends.
constexpr Seconds kSilenceToMove{2};

constexpr auto MethodFor(const rpc::SampleRequest& /*request*/) { return &Stub::AsyncSample; }
constexpr auto MethodFor(const rpc::GatherRequest& /*request*/) { return &Stub::AsyncGather; }
constexpr auto MethodFor(const rpc::ReduceRequest& /*request*/) { return &Stub::AsyncReduce; }
constexpr auto MethodFor(const rpc::FindRequest& /*request*/) { return &Stub::AsyncFind; }

// Runs something that blocks, while another of the caller's threads has its core.
template <typename Wait>
auto Waiting(const Caller& caller, ClientCounters& counters, Wait wait) {
  if (caller.cores != nullptr) caller.cores->release();
  const absl::Cleanup resume = [&] {
    if (caller.cores != nullptr) caller.cores->acquire();
  };
  const Stopwatch stopwatch(counters.server_wait_ns);
  return wait();
}

// Whether the server is gone, going, or no longer the one that was confirmed.
bool IsGone(const absl::Status& status) {
  using enum absl::StatusCode;
  constexpr std::array kCodes = {kUnavailable,   kCancelled,       kUnknown,           kInternal,
                                 kUnimplemented, kUnauthenticated, kFailedPrecondition};
  return std::ranges::contains(kCodes, status.code());
}

// What all transfers of one shard share.
struct Link {
  std::shared_ptr<Replicas> replicas;
  std::shared_ptr<Scout> scout;
  WaitPolicy wait;
  ClientCounters& counters;
};

template <typename Exchange>
class RemoteTransfer final : public Transfer {
 public:
  RemoteTransfer(const Link& link, std::span<const typename Exchange::Task> tasks,
                 const Caller& caller)
      : link_(link),
        replicas_(*link.replicas),
        tasks_(tasks),
        caller_(caller),
        patience_(link.wait, caller.stop),
        silence_to_move_(std::min(kSilenceToMove, link.wait.timeout / 2)) {
    Begin();
  }

  absl::StatusOr<bool> Advance() override {
    KHOP_ASSIGN_OR_RETURN(const Event event,
                          Waiting(caller_, link_.counters, [&] { return Await(); }));
    absl::Status status = call_->status();
    if (event == Event::kReply) {
      link_.counters.remote_bytes += static_cast<int64_t>(call_->reply().ByteSizeLong());
      // After a failure the time runs on, or a request that kills each server in turn would never
      // end.
      if (failures_ == 0) patience_ = Patience(link_.wait, caller_.stop);
      status = exchange_->Accept(call_->reply());
      if (status.ok()) return false;
    } else if (status.ok()) {
      if (exchange_->IsComplete()) return true;
      status = Damaged("the reply is incomplete");
    }
    KHOP_RETURN_IF_ERROR(Waiting(caller_, link_.counters, [&] { return Recover(status); }));
    return false;
  }

 private:
  using Call = StreamCall<typename Exchange::Reply>;
  using Event = Call::Event;

  // Leaves no call if every replica is lost.
  void Begin() {
    server_ = replicas_.Borrow();
    if (server_ == nullptr) return;
    begun_ = Clock::now();
    has_waited_long_ = false;
    typename Exchange::Request request = exchange_.emplace(tasks_).MakeRequest();
    request.set_fingerprint(server_->entry.fingerprint());
    ++link_.counters.requests;
    if (failures_ > 0) ++link_.counters.retries;
    link_.counters.remote_bytes += static_cast<int64_t>(request.ByteSizeLong());
    call_.emplace(link_.wait.timeout, caller_.stop, [&](auto* context, auto* queue, void* tag) {
      return std::invoke(MethodFor(request), *server_->stub, context, request, queue, tag);
    });
  }

  void Abandon() {
    call_.reset();
    last_address_ = std::exchange(server_, nullptr)->entry.address();
    ++failures_;
  }

  // Returns a reply or the end, of this call or of one that takes its place.
  absl::StatusOr<Event> Await() {
    // Counted in ticks, so that a pause of this process does not count against the server.
    // Before the first reply, the time spent waiting for other shards counts too.
    Seconds silence{0};
    if (begun_) silence = std::min<Seconds>(Clock::now() - *begun_, silence_to_move_ - 3 * kTick);
    while (true) {
      if (!call_) Begin();
      if (!call_) {
        link_.scout->Hurry();
        KHOP_RETURN_IF_ERROR(Pause("stopped answering", "restart that server"));
        continue;
      }
      if (const Event event = call_->Await(kTick); event != Event::kNothing) {
        begun_.reset();
        return event;
      }
      silence += kTick;
      if (silence < silence_to_move_ && !replicas_.IsLost(*server_)) continue;
      if (replicas_.HasOtherThan(*server_)) {
        replicas_.Lose(*server_, Replicas::Fault::kUnsound);
        Abandon();
        silence_to_move_ *= 2;
        silence = {};
        continue;
      }
      // With nowhere else to go, the call stays open for the server or its link to come back.
      has_waited_long_ = true;
      link_.scout->Hurry();
      KHOP_RETURN_IF_ERROR(Pause("does not answer", "check that server and the link to it"));
    }
  }

  // Gives up the call, and fails unless another is worth making.
  absl::Status Recover(const absl::Status& status) {
    if (caller_.stop.stop_requested()) return absl::CancelledError("stopped");
    // A deadline that passes unwatched means that this process was suspended.
    if (absl::IsDeadlineExceeded(status) && !has_waited_long_ &&
        !std::exchange(was_suspended_, true)) {
      Abandon();
      patience_ = Patience(link_.wait, caller_.stop);
      return absl::OkStatus();
    }
    if (absl::IsDeadlineExceeded(status)) {
      return TimedOut(server_->Name(), " did not answer a request within ",
                      link_.wait.timeout.count(),
                      " s; check that server and the link to it, or raise --timeout");
    }
    if (absl::IsResourceExhausted(status)) {
      Abandon();
      thread_local absl::InsecureBitGen random;
      const double most = std::min(0.5, 0.004 * (1 << std::min(failures_, 8)));
      SleepFor(Seconds(absl::Uniform(random, 0.0, most)), caller_.stop);
      return Pause(absl::StrCat("is overloaded (", status.message(), ")"), "add replicas");
    }
    if (std::is_same_v<Exchange, ReduceExchange> && absl::IsUnimplemented(status)) {
      return Invalid(server_->Name(),
                     ": it is older than khop 0.5 and cannot aggregate; upgrade it");
    }
    // Once: if a second copy is damaged too, the cause lies in what both were copied from.
    const bool tries_other_copy = absl::IsDataLoss(status) && !std::exchange(saw_damage_, true) &&
                                  replicas_.HasOtherThan(*server_);
    if (!IsGone(status) && !tries_other_copy) return Within(status, server_->Name());
    if (tries_other_copy && link_.wait.announce) {
      link_.wait.announce(
          absl::StrCat(server_->Name(), ": ", status.message(), "; using a replica"));
    }
    replicas_.Lose(*server_, tries_other_copy ? Replicas::Fault::kUnsound : Replicas::Fault::kGone);
    Abandon();
    // Bounds a round of servers that each answer the scout and fail the call.
    return failures_ == 1 ? absl::OkStatus() : Pause("stopped answering", "restart that server");
  }

  absl::Status Pause(std::string_view trouble, std::string_view remedy) {
    const std::string shard = "shard " + replicas_.first().shard().ToString();
    if (const absl::Status refusal = replicas_.refusal(); !refusal.ok() && server_ == nullptr) {
      const absl::Status paused =
          patience_.Pause(absl::StrCat(shard, " (", refusal.message(), ")"), "");
      return absl::IsDeadlineExceeded(paused) ? refusal : paused;
    }
    const std::string& address = server_ != nullptr ? server_->entry.address() : last_address_;
    return patience_.Pause(absl::StrCat(shard, ", whose server ",
                                        address.empty() ? "" : "at " + address + " ", trouble),
                           remedy);
  }

  const Link& link_;
  Replicas& replicas_;
  std::span<const typename Exchange::Task> tasks_;
  const Caller& caller_;
  Patience patience_;
  Seconds silence_to_move_;
  int failures_ = 0;
  bool saw_damage_ = false;
  bool was_suspended_ = false;
  // Both are of the current call, and the time only until its first reply.
  std::optional<Clock::time_point> begun_;
  bool has_waited_long_ = false;
  std::string last_address_;
  std::shared_ptr<const Sighting> server_;
  std::optional<Exchange> exchange_;
  std::optional<Call> call_;
};

class RemoteShard final : public Shard {
 public:
  explicit RemoteShard(Link link) : link_(std::move(link)) {
    if (!link_.wait.announce) return;
    // Every batch in flight meets the same trouble.
    link_.wait.announce = [this, announce = link_.wait.announce](std::string_view line) {
      const Clock::time_point now = Clock::now();
      if (now - announced_.exchange(now) > std::chrono::seconds(3)) announce(line);
    };
  }

  bool is_remote() const override { return true; }
  std::unique_ptr<Transfer> Start(std::span<const SampleTask> tasks,
                                  const Caller& caller) override {
    return std::make_unique<RemoteTransfer<SampleExchange>>(link_, tasks, caller);
  }
  std::unique_ptr<Transfer> Start(std::span<const GatherTask> tasks,
                                  const Caller& caller) override {
    return std::make_unique<RemoteTransfer<GatherExchange>>(link_, tasks, caller);
  }
  std::unique_ptr<Transfer> Start(std::span<const ReduceTask> tasks,
                                  const Caller& caller) override {
    return std::make_unique<RemoteTransfer<ReduceExchange>>(link_, tasks, caller);
  }
  std::unique_ptr<Transfer> Start(std::span<const FindTask> tasks, const Caller& caller) override {
    return std::make_unique<RemoteTransfer<FindExchange>>(link_, tasks, caller);
  }

 private:
  Link link_;
  std::atomic<Clock::time_point> announced_;
};

absl::StatusOr<Schema> FetchFrom(const Sighting& server, Seconds timeout,
                                 const std::stop_token& stop) {
  grpc::ClientContext context;
  const std::stop_callback on_stop(stop, [&] { context.TryCancel(); });
  SetTimeout(context, timeout);
  rpc::ManifestReply reply;
  KHOP_RETURN_IF_ERROR(FromGrpc(server.stub->GetManifest(&context, {}, &reply)));
  KHOP_ASSIGN_OR_RETURN(Schema schema, DecodeManifest(reply.content()));
  if (schema.fingerprint == server.entry.fingerprint()) return schema;
  return Refused("it was replaced by a server of another graph");
}

}  // namespace

std::unique_ptr<Shard> NewRemoteShard(std::shared_ptr<Replicas> replicas,
                                      std::shared_ptr<Scout> scout, WaitPolicy wait,
                                      ClientCounters& counters) {
  return std::make_unique<RemoteShard>(
      Link{std::move(replicas), std::move(scout), std::move(wait), counters});
}

absl::StatusOr<Schema> FetchSchema(std::span<const Sighting> servers, Seconds timeout,
                                   const std::stop_token& stop) {
  absl::Status failure;
  for (const Sighting& server : servers) {
    // One that has just frozen must leave the others time.
    const bool is_last = &server == &servers.back();
    absl::StatusOr<Schema> schema =
        FetchFrom(server, is_last ? timeout : std::min(timeout, 2 * kSilenceToMove), stop);
    if (schema.ok()) return schema;
    failure = Within(schema.status(), "cannot get the manifest from ", server.Name());
  }
  return failure;
}

}  // namespace khop
