#include "tracker/rpc_tracker.h"

#include "base/rpc.h"
#include "proto/tracker.grpc.pb.h"

namespace khop {
namespace {

class RpcTracker final : public Tracker {
 public:
  RpcTracker(const HostPort& address, const Access& access)
      : address_(address.ToString()), stub_(OpenChannel(address_, access)) {}

  absl::Status Publish(const rpc::ServerEntry& entry) override {
    return Call(&Stub::Publish, entry).status();
  }

  absl::Status Withdraw(uint64_t incarnation) override {
    rpc::WithdrawRequest request;
    request.set_incarnation(incarnation);
    return Call(&Stub::Withdraw, request).status();
  }

  absl::StatusOr<std::vector<rpc::ServerEntry>> List() override {
    KHOP_ASSIGN_OR_RETURN(const rpc::ListReply reply, Call(&Stub::List, rpc::ListRequest()));
    return std::vector(reply.entries().begin(), reply.entries().end());
  }

 private:
  using Stub = rpc::Tracker::Stub;

  template <typename Request, typename Reply>
  absl::StatusOr<Reply> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                          Reply*),
                             const Request& request) {
    grpc::ClientContext context;
    SetTimeout(context, kQuickCallTimeout);
    Reply reply;
    const absl::Status status = FromGrpc((stub_.*method)(&context, request, &reply));
    if (status.ok()) return reply;
    if (absl::IsUnauthenticated(status)) return Within(status, "the tracker at ", address_);
    if (absl::IsUnimplemented(status)) {
      return Refused("what answers at ", address_, " is not a tracker; give the address that ",
                     "`khop tracker` printed");
    }
    return absl::UnavailableError(absl::StrCat("no tracker answers at ", address_));
  }

  std::string address_;
  Stub stub_;
};

}  // namespace

std::unique_ptr<Tracker> OpenRpcTracker(const HostPort& address, const Access& access) {
  return std::make_unique<RpcTracker>(address, access);
}

}  // namespace khop
