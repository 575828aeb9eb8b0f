#include "tracker/tracker_server.h"

#include <glog/logging.h>

#include "absl/strings/escaping.h"
#include "proto/health.pb.h"
#include "proto/tracker.grpc.pb.h"
#include "tracker/lease_book.h"

namespace khop {
namespace {

class TrackerService final : public rpc::Tracker::Service {
 public:
  TrackerService() {
    google::protobuf::LinkMessageReflection<grpc::health::v1::HealthCheckRequest>();
  }

  grpc::Status Publish(grpc::ServerContext* /*context*/, const rpc::ServerEntry* entry,
                       rpc::PublishReply* /*reply*/) override {
    const bool is_new = entry->renewals() == 0;
    VLOG_IF(1, is_new || VLOG_IS_ON(2))
        << "server " << absl::StrCat(absl::Hex(entry->incarnation()))
        << (is_new ? " listed" : " renewed") << " shard " << entry->shard() << "/"
        << entry->shards() << " at " << absl::CHexEscape(entry->address());
    leases_.Observe(*entry);
    return grpc::Status::OK;
  }

  grpc::Status Withdraw(grpc::ServerContext* /*context*/, const rpc::WithdrawRequest* request,
                        rpc::WithdrawReply* /*reply*/) override {
    VLOG(1) << "server " << absl::StrCat(absl::Hex(request->incarnation())) << " withdrew";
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
