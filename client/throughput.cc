#include "client/throughput.h"

#include <algorithm>

namespace khop {
namespace {

void AddFeatures(const Schema& schema, Plan& plan) {
  for (int type = 0; type < schema.types.size(); ++type) {
    if (!schema.VerticesOf(type).FindColumn(kFeaturesColumn)) continue;
    plan.columns.push_back({.name = std::string(kFeaturesColumn), .type = type});
  }
  if (schema.VerticesOf(0).FindColumn(kLabelColumn)) {
    plan.columns.push_back({.name = std::string(kLabelColumn), .seeds_only = true});
  }
}

int64_t DefaultWarmUp(const Schedule& schedule) {
  constexpr int64_t kSeeds = 1 << 14;
  const int64_t batches = kSeeds * schedule.world_size / schedule.global_batch_size;
  return std::clamp<int64_t>(batches, 8, 2048);
}

}  // namespace

absl::StatusOr<Throughput> MeasureThroughput(const std::shared_ptr<const Client>& client,
                                             ThroughputOptions options) {
  const Schema& schema = client->schema();
  Router router(client);
  KHOP_ASSIGN_OR_RETURN(Seeds seeds, schema.types.front().FindSplitTable(kTrainSplit)
                                         ? Seeds::OfSplit(router, 0, kTrainSplit)
                                         : Seeds::OfType(schema, 0));
  if (seeds.size() == 0 || options.batches < 1) return Invalid("there is nothing to time");
  LoaderOptions& loading = options.loading;
  KHOP_RETURN_IF_ERROR(loading.schedule.Validate());
  if (options.features) AddFeatures(schema, loading.plan);
  const int64_t warm_up = options.warm_up_batches.value_or(DefaultWarmUp(loading.schedule));
  // More than is taken, so that as many batches are under way at the end as at the start.
  loading.epochs = warm_up + options.batches + int64_t{8} * loading.threads;
  // This thread would only wait for the other.
  if (loading.threads == 1 && !client->has_remote_shards()) loading.threads = 0;
  KHOP_ASSIGN_OR_RETURN(const auto loader, Loader::Create(client, std::move(seeds), loading));
  for (int64_t i = 0; i < warm_up; ++i) {
    KHOP_RETURN_IF_ERROR(loader->Next().status());
  }

  int64_t vertices = 0;
  int64_t edges = 0;
  const ClientStats before = client->stats();
  const Clock::time_point start = Clock::now();
  for (int64_t i = 0; i < options.batches; ++i) {
    KHOP_ASSIGN_OR_RETURN(const auto batch, loader->Next());
    vertices += batch->CountVertices();
    edges += batch->CountEdges();
  }
  const Seconds elapsed = Clock::now() - start;
  const ClientStats timed = client->stats().Since(before);
  const auto batches = static_cast<double>(options.batches);
  return Throughput{.batches_per_second = batches / elapsed.count(),
                    .vertices_per_batch = static_cast<double>(vertices) / batches,
                    .edges_per_batch = static_cast<double>(edges) / batches,
                    .remote_bytes_per_batch = static_cast<double>(timed.remote_bytes) / batches,
                    .client = timed};
}

}  // namespace khop
