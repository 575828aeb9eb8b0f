#pragma once

#include <memory>

#include "absl/synchronization/notification.h"
#include "graph/stored_graph.h"
#include "proto/shard.grpc.pb.h"
#include "server/admission.h"
#include "server/work_counters.h"

namespace khop {

// Answers the calls of proto/shard.proto from one shard. Between calls it keeps only its counters.
//
// It is not derived from the generated service, which parses a request before anyone may refuse it.
class ShardService final : public grpc::Service {
 public:
  explicit ShardService(std::shared_ptr<const StoredGraph> graph,
                        const Capacity& capacity = Capacity::OfThisHost());

  // Call once, when the server's address is known. Until then `Describe` is unavailable.
  void Introduce(const rpc::ServerEntry& entry, const Path& graph_path,
                 const std::string& metrics_url = {});
  // What `khop stats` and the metrics both show.
  grpc::Status Describe(rpc::Description& reply) const;

  const Admission& admission() const { return admission_; }

 private:
  template <typename Reply>
  void AddQuickCall(const char* name, grpc::Status (ShardService::*answer)(Reply&) const);
  template <typename Request, typename Reply>
  void AddWork(const char* name, CallKind call);

  grpc::Status GetManifest(rpc::ManifestReply& reply) const;
  template <typename Request, typename Reply>
  absl::Status Serve(Admission::Ticket& ticket, WorkCounters::Meter& meter,
                     const grpc::ByteBuffer& bytes, grpc::ServerWriter<Reply>& writer);

  std::shared_ptr<const StoredGraph> graph_;
  Admission admission_;
  absl::Notification introduced_;
  rpc::Description description_;
  WorkCounters counters_;
};

}  // namespace khop
