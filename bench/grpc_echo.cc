// What gRPC moves over loopback when the server does no work and the client one copy.
#include <benchmark/benchmark.h>

#include <string>

#include "base/rpc.h"
#include "proto/shard.grpc.pb.h"

namespace khop {
namespace {

constexpr int kPiecesPerCall = 64;

class EchoService final : public rpc::Shard::Service {
 public:
  explicit EchoService(size_t piece_bytes) : piece_(std::string(piece_bytes, 'x')) {}

  grpc::Status Gather(grpc::ServerContext* /*context*/, const rpc::GatherRequest* /*request*/,
                      grpc::ServerWriter<rpc::GatherReply>* writer) override {
    rpc::GatherReply reply;
    reply.set_data(piece_);
    for (int i = 0; i < kPiecesPerCall; ++i) writer->Write(reply);
    return grpc::Status::OK;
  }

 private:
  absl::Cord piece_;
};

void GrpcEcho(benchmark::State& state) {
  const auto server =
      RpcServer::Start({"127.0.0.1"}, std::make_shared<EchoService>(state.range(0))).value();
  const auto stub = rpc::Shard::NewStub(OpenChannel(server->address().ToString()));
  std::string received;
  int64_t bytes = 0;
  while (state.KeepRunning()) {
    grpc::ClientContext context;
    const auto reader = stub->Gather(&context, {});
    for (rpc::GatherReply reply; reader->Read(&reply); bytes += std::ssize(received)) {
      absl::CopyCordToString(reply.data(), &received);
    }
    if (!reader->Finish().ok()) state.SkipWithError("the call failed");
  }
  state.SetBytesProcessed(bytes);
}
BENCHMARK(GrpcEcho)->Arg(512 << 10)->Arg(2 << 20)->ThreadRange(1, 4)->UseRealTime()->MinTime(2);

}  // namespace
}  // namespace khop
