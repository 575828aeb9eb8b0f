#include "client/remote_shard.h"

#include <functional>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "base/rpc.h"
#include "client/cover.h"
#include "client/exchanges.h"
#include "graph/manifest.h"

namespace khop {
namespace {

using Stub = rpc::Shard::Stub;

auto Call(Stub& stub, grpc::ClientContext& context, const rpc::SampleRequest& request) {
  return stub.Sample(&context, request);
}
auto Call(Stub& stub, grpc::ClientContext& context, const rpc::GatherRequest& request) {
  return stub.Gather(&context, request);
}
auto Call(Stub& stub, grpc::ClientContext& context, const rpc::FindRequest& request) {
  return stub.Find(&context, request);
}

// Runs something that blocks, while another of the caller's threads has its core.
template <typename Wait>
auto Waiting(const Caller& caller, Wait wait) {
  if (caller.cores != nullptr) caller.cores->Release();
  const absl::Cleanup resume = [&] {
    if (caller.cores != nullptr) caller.cores->Acquire();
  };
  return wait();
}

// Whether the server is gone, going, or no longer the one that was confirmed.
bool CallsForAnotherServer(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsCancelled(status) ||
         absl::IsFailedPrecondition(status) || absl::IsUnimplemented(status);
}

class RemoteShard final : public Shard {
 public:
  RemoteShard(Sighting server, std::shared_ptr<Directory> directory, WaitPolicy wait,
              std::atomic<int64_t>& traffic)
      : directory_(std::move(directory)),
        wait_(std::move(wait)),
        traffic_(traffic),
        server_(std::make_shared<const Sighting>(std::move(server))) {}

  bool is_remote() const override { return true; }
  std::unique_ptr<Transfer> Start(std::span<const SampleTask> tasks,
                                  const Caller& caller) override {
    return std::make_unique<RemoteTransfer<SampleExchange>>(*this, tasks, caller);
  }
  std::unique_ptr<Transfer> Start(std::span<const GatherTask> tasks,
                                  const Caller& caller) override {
    return std::make_unique<RemoteTransfer<GatherExchange>>(*this, tasks, caller);
  }
  std::unique_ptr<Transfer> Start(std::span<const FindTask> tasks, const Caller& caller) override {
    return std::make_unique<RemoteTransfer<FindExchange>>(*this, tasks, caller);
  }

 private:
  // One call to one server.
  template <typename Exchange>
  struct Attempt {
    explicit Attempt(std::span<const typename Exchange::Task> tasks, const std::stop_token& stop)
        : exchange(tasks), on_stop(stop, [this] { context.TryCancel(); }) {}

    Exchange exchange;
    std::shared_ptr<const Sighting> server;
    grpc::ClientContext context;
    std::stop_callback<std::function<void()>> on_stop;
    std::unique_ptr<grpc::ClientReader<typename Exchange::Reply>> reader;
  };

  template <typename Exchange>
  class RemoteTransfer final : public Transfer {
   public:
    RemoteTransfer(RemoteShard& shard, std::span<const typename Exchange::Task> tasks,
                   const Caller& caller)
        : shard_(shard), tasks_(tasks), caller_(caller) {
      Begin();
    }

    absl::StatusOr<bool> Advance() override {
      typename Exchange::Reply reply;
      if (Waiting(caller_, [&] { return attempt_->reader->Read(&reply); })) {
        shard_.traffic_ += static_cast<int64_t>(reply.ByteSizeLong());
        KHOP_RETURN_IF_ERROR(Within(attempt_->exchange.Accept(reply), attempt_->server->Name()));
        return false;
      }
      const absl::Status status = FromGrpc(attempt_->reader->Finish());
      if (status.ok() && attempt_->exchange.IsComplete()) return true;
      if (!CallsForAnotherServer(status)) return Explain(status);
      if (!patience_) patience_.emplace(shard_.wait_, caller_.stop);
      KHOP_RETURN_IF_ERROR(
          Waiting(caller_, [&] { return shard_.Replace(*attempt_->server, *patience_); }));
      Begin();
      return false;
    }

   private:
    void Begin() {
      attempt_ = std::make_unique<Attempt<Exchange>>(tasks_, caller_.stop);
      attempt_->server = shard_.server();
      typename Exchange::Request request = attempt_->exchange.MakeRequest();
      request.set_fingerprint(attempt_->server->entry.fingerprint());
      shard_.traffic_ += static_cast<int64_t>(request.ByteSizeLong());
      SetTimeout(attempt_->context, shard_.wait_.timeout);
      attempt_->reader = Call(*attempt_->server->stub, attempt_->context, request);
    }

    absl::Status Explain(const absl::Status& status) const {
      const std::string server = attempt_->server->Name();
      if (status.ok()) return Damaged(server, " sent an incomplete reply");
      if (!absl::IsDeadlineExceeded(status)) return Within(status, server);
      return TimedOut(server, " did not answer a request within ", shard_.wait_.timeout.count(),
                      " s; check that server and the link to it, or raise --timeout");
    }

    RemoteShard& shard_;
    std::span<const typename Exchange::Task> tasks_;
    const Caller& caller_;
    std::unique_ptr<Attempt<Exchange>> attempt_;
    // Runs from the first failure, over all later attempts.
    std::optional<Patience> patience_;
  };

  std::shared_ptr<const Sighting> server() const {
    const absl::MutexLock lock(mutex_);
    return server_;
  }

  absl::Status Replace(const Sighting& lost, Patience& patience) {
    KHOP_ASSIGN_OR_RETURN(Sighting found, AwaitReplacement(*directory_, lost, patience));
    const absl::MutexLock lock(mutex_);
    server_ = std::make_shared<const Sighting>(std::move(found));
    return absl::OkStatus();
  }

  std::shared_ptr<Directory> directory_;
  WaitPolicy wait_;
  std::atomic<int64_t>& traffic_;
  mutable absl::Mutex mutex_;
  std::shared_ptr<const Sighting> server_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<Shard> NewRemoteShard(Sighting server, std::shared_ptr<Directory> directory,
                                      WaitPolicy wait, std::atomic<int64_t>& traffic) {
  return std::make_unique<RemoteShard>(std::move(server), std::move(directory), std::move(wait),
                                       traffic);
}

absl::StatusOr<Schema> FetchSchema(const Sighting& server, Seconds timeout,
                                   const std::stop_token& stop) {
  grpc::ClientContext context;
  const std::stop_callback on_stop(stop, [&] { context.TryCancel(); });
  SetTimeout(context, timeout);
  rpc::ManifestReply reply;
  const absl::Status status = FromGrpc(server.stub->GetManifest(&context, {}, &reply));
  absl::StatusOr<Schema> schema = status.ok() ? DecodeManifest(reply.content()) : status;
  if (schema.ok() && schema->fingerprint != server.entry.fingerprint()) {
    schema = Refused("it was replaced by a server of another graph");
  }
  KHOP_RETURN_IF_ERROR(Within(schema.status(), "cannot get the manifest from ", server.Name()));
  return schema;
}

}  // namespace khop
