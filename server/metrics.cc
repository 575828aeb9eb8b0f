#include "server/metrics.h"

#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>

#include <algorithm>
#include <limits>

#include "server/shard_service.h"

namespace khop {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;
using prometheus::MetricType;

// The families of one scrape. Every series has the label `shard`.
class Scrape {
 public:
  explicit Scrape(int shard) : shard_(absl::StrCat(shard)) {}

  void Gauge(const char* name, const char* help, double value, Labels labels = {}) {
    Add(name, help, MetricType::Gauge, std::move(labels)).gauge.value = value;
  }
  void Counter(const char* name, const char* help, double value, Labels labels = {}) {
    Add(name, help, MetricType::Counter, std::move(labels)).counter.value = value;
  }
  prometheus::ClientMetric& Add(const char* name, const char* help, MetricType type,
                                Labels labels) {
    auto family = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
    if (family == families_.end()) family = families_.insert(family, {name, help, type});
    prometheus::ClientMetric& series = family->metric.emplace_back();
    series.label = std::move(labels);
    series.label.push_back({"shard", shard_});
    return series;
  }

  std::vector<prometheus::MetricFamily> Take() { return std::move(families_); }

 private:
  std::string shard_;
  std::vector<prometheus::MetricFamily> families_;
};

void AddShare(const rpc::Description& server, Scrape& scrape) {
  scrape.Gauge("khop_server_info", "The server's version, graph and gRPC address.", 1,
               {{"version", server.version()},
                {"fingerprint", server.entry().fingerprint()},
                {"address", server.entry().address()}});
  scrape.Gauge("khop_shards", "Shards that the graph is cut into.", server.entry().shards());
  scrape.Gauge("khop_stored_bytes", "Size of the shard's chunks.", server.stored_bytes());
  for (const rpc::Count& type : server.vertices()) {
    scrape.Gauge("khop_vertices", "Vertices in the shard.", type.count(), {{"type", type.name()}});
  }
  for (const rpc::Count& relation : server.edges()) {
    scrape.Gauge("khop_edges", "Edges in the shard.", relation.count(),
                 {{"relation", relation.name()}});
  }
  for (const rpc::Description::Split& split : server.splits()) {
    scrape.Gauge("khop_split_vertices", "Members of a split in the shard.", split.count(),
                 {{"type", split.type()}, {"split", split.name()}});
  }
}

void AddLoad(const rpc::Description& server, Scrape& scrape) {
  scrape.Gauge("process_start_time_seconds", "When the server started, since 1970.",
               server.start_time());
  scrape.Counter("process_cpu_seconds_total", "CPU time of all threads.", server.cpu_seconds());
  scrape.Gauge("process_resident_memory_bytes", "Resident memory, with the mapped pages in use.",
               server.resident_bytes());
  scrape.Gauge("khop_active_requests", "Calls that were admitted and have not ended.",
               server.active());
  scrape.Gauge("khop_queued_requests", "Active calls that wait for their turn.", server.queued());
  scrape.Counter("khop_sampled_edges_total", "Edges sent in samples.", server.sampled_edges());
}

prometheus::ClientMetric::Histogram HistogramOf(const rpc::Work::Call& call) {
  prometheus::ClientMetric::Histogram histogram{.sample_sum = call.latency_seconds()};
  for (size_t i = 0; const int64_t count : call.latencies()) {
    histogram.sample_count += count;
    const bool is_last = i == kLatencyBounds.size();
    histogram.bucket.push_back(
        {histogram.sample_count,
         is_last ? std::numeric_limits<double>::infinity() : kLatencyBounds[i++]});
  }
  return histogram;
}

void AddCall(const rpc::Work::Call& call, Scrape& scrape) {
  const Labels labels = {{"call", call.name()}};
  scrape.Counter("khop_requests_total", "Calls received.", call.requests(), labels);
  scrape.Counter("khop_requests_cancelled_total", "Calls whose client left or stopped reading.",
                 call.cancelled(), labels);
  for (const rpc::Count& errors : call.errors()) {
    scrape.Counter("khop_request_errors_total", "Calls that failed, by gRPC status code.",
                   errors.count(), {labels.front(), {"code", errors.name()}});
  }
  scrape.Counter("khop_received_bytes_total", "Bytes of requests.", call.received_bytes(), labels);
  scrape.Counter("khop_sent_bytes_total", "Bytes of replies.", call.sent_bytes(), labels);
  scrape
      .Add("khop_request_duration_seconds", "From a request's arrival to its last reply.",
           MetricType::Histogram, labels)
      .histogram = HistogramOf(call);
}

class Collector final : public prometheus::Collectable {
 public:
  explicit Collector(std::shared_ptr<const ShardService> service) : service_(std::move(service)) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    rpc::Description server;
    if (!service_->Describe(server).ok()) return {};
    Scrape scrape(server.entry().shard());
    AddShare(server, scrape);
    AddLoad(server, scrape);
    for (const rpc::Work::Call& call : server.since_start().calls()) AddCall(call, scrape);
    return scrape.Take();
  }

 private:
  std::shared_ptr<const ShardService> service_;
};

absl::Status CannotListen(std::string_view cause) {
  return Refused(cause, "; give --metrics a free port on one of this host's addresses");
}

}  // namespace

MetricsServer::MetricsServer() = default;
MetricsServer::~MetricsServer() = default;

absl::StatusOr<std::unique_ptr<MetricsServer>> MetricsServer::Start(
    const HostPort& listen, std::shared_ptr<const ShardService> service) {
  const absl::StatusOr<std::string> host = Resolve(listen.host);
  if (!host.ok()) return CannotListen(host.status().message());
  std::unique_ptr<MetricsServer> server(new MetricsServer);
  server->address_ = {*host, listen.port};
  const std::string address = server->address_.ToString();
  try {
    // A silent connection holds a thread until the timeout.
    server->exposer_ = std::make_unique<prometheus::Exposer>(std::vector<std::string>{
        "listening_ports", address, "num_threads", "4", "request_timeout_ms", "3000"});
  } catch (const std::runtime_error&) {
    // The library does not say why, but the same attempt of our own does.
    const absl::Status cause = ListenOn(server->address_).status();
    return CannotListen(cause.ok() ? "cannot listen on " + address : cause.message());
  }
  server->address_.port = server->exposer_->GetListeningPorts().front();
  server->collector_ = std::make_shared<Collector>(std::move(service));
  server->exposer_->RegisterCollectable(server->collector_);
  return server;
}

}  // namespace khop
