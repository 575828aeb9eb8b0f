#include "tracker/tracker_server.h"

#include "proto/tracker.grpc.pb.h"
#include "tracker/lease_book.h"

namespace khop {
namespace {

class TrackerService final : public rpc::Tracker::Service {
 public:
  grpc::Status Publish(grpc::ServerContext* /*context*/, const rpc::ServerEntry* entry,
                       rpc::PublishReply* /*reply*/) override {
    leases_.Observe(*entry);
    return grpc::Status::OK;
  }

  grpc::Status Withdraw(grpc::ServerContext* /*context*/, const rpc::WithdrawRequest* request,
                        rpc::WithdrawReply* /*reply*/) override {
    leases_.Forget(request->incarnation());
    return grpc::Status::OK;
  }

  grpc::Status List(grpc::ServerContext* /*context*/, const rpc::ListRequest* /*request*/,
                    rpc::ListReply* reply) override {
    for (rpc::ServerEntry& entry : leases_.Sweep()) *reply->add_entries() = std::move(entry);
    return grpc::Status::OK;
  }

 private:
  LeaseBook leases_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RpcServer>> StartTrackerServer(const HostPort& listen,
                                                              const Access& access) {
  return RpcServer::Start(listen, std::make_shared<TrackerService>(), access);
}

}  // namespace khop
