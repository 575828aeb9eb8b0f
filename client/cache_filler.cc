#include "client/cache_filler.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>

#include "client/batch_builder.h"

namespace khop {
namespace {

// Trials add at most this share to a workload's sampling.
constexpr int64_t kBatchesPerTrial = 8;
constexpr int64_t kMaxTrials = 256;
// Bounds the trials' memory, at 64 MB, and their time.
constexpr size_t kMaxTouches = size_t{8} << 20;
// A row that was touched once is more likely chance than a habit.
constexpr int64_t kMinTouches = 2;

// One vertex type's part of the cache.
struct Share {
  int type = 0;
  std::vector<int> columns;
  size_t bytes_per_row = RowCache::kBytesPerKey;
  // The remote rows of every trial, and then those to cache.
  Buffer<Row> rows;
};

std::vector<Share> SharesOf(const Schema& schema, const Plan& plan) {
  std::vector<Share> shares;
  for (int type = 0; type < schema.types.size(); ++type) {
    Share share{.type = type};
    const std::vector<Column>& columns = schema.VerticesOf(type).columns;
    for (int column = 0; column < columns.size(); ++column) {
      const auto is_read = [&](const ColumnRequest& request) {
        return request.type == type && request.name == columns[column].name && !request.seeds_only;
      };
      if (std::ranges::none_of(plan.columns, is_read)) continue;
      share.columns.push_back(column);
      share.bytes_per_row += columns[column].row_bytes();
    }
    if (!share.columns.empty()) shares.push_back(std::move(share));
  }
  return shares;
}

std::vector<Slice> RemoteRows(const Client& client, int type) {
  const std::vector<int64_t>& bounds = client.schema().VerticesOf(type).bounds;
  std::vector<Slice> slices;
  int begin = 0;
  for (const Client::Route& route : client.routes()) {
    if (route.shard->is_remote()) slices.push_back({bounds[begin], bounds[route.end_chunk]});
    begin = route.end_chunk;
  }
  return slices;
}

// Takes every remote row if all of them fit, which also spares each batch a round trip.
bool ChooseAll(const Client& client, std::span<Share> shares, size_t max_bytes) {
  size_t bytes = 0;
  for (const Share& share : shares) {
    for (const Slice slice : RemoteRows(client, share.type)) {
      bytes += (slice.end - slice.begin) * share.bytes_per_row;
    }
  }
  if (bytes > max_bytes) return false;
  for (Share& share : shares) {
    for (const Slice slice : RemoteRows(client, share.type)) {
      for (int64_t row = slice.begin; row < slice.end; ++row) share.rows.push_back(Row{row});
    }
  }
  return true;
}

absl::Status RunTrials(Router& router, const Workload& workload, std::span<Share> shares) {
  Plan plan = workload.plan;
  plan.columns.clear();
  plan.edge_columns.clear();
  plan.induced = false;
  const int64_t steps = workload.schedule.StepsPerEpoch(workload.seeds.size());
  const int64_t trials = std::min(workload.batches / kBatchesPerTrial, kMaxTrials);
  BatchBuilder builder(router, plan);
  Batch batch;
  size_t touches = 0;
  for (int64_t trial = 0; trial < trials && touches < kMaxTouches; ++trial) {
    // Epochs before the first, so that no real batch is a trial's twin. The steps are spread out
    // for seeds that are not shuffled.
    batch.id = {.seed = workload.schedule.seed,
                .epoch = -1 - trial,
                .step = static_cast<int64_t>(ScaleBelow(trial * kGoldenGamma, steps))};
    KHOP_RETURN_IF_ERROR(workload.seeds.Plant(workload.schedule, router, batch));
    KHOP_RETURN_IF_ERROR(builder.Grow(batch));
    for (Share& share : shares) {
      const std::vector<Slice> remote = RemoteRows(router.client(), share.type);
      for (const Vertex vertex : batch.types[share.type].vertices) {
        const auto slice = std::ranges::upper_bound(remote, Number(vertex), {}, &Slice::end);
        if (slice == remote.end() || Number(vertex) < slice->begin) continue;
        share.rows.push_back(vertex);
        ++touches;
      }
    }
  }
  return absl::OkStatus();
}

// Calls `visit(row, touches)` for each distinct one of the sorted `rows`.
template <typename Visit>
void ForEachTouched(std::span<const Row> rows, const Visit& visit) {
  for (auto begin = rows.begin(); begin != rows.end();) {
    const auto end =
        std::find_if(begin, rows.end(), [row = *begin](Row next) { return next != row; });
    // Trees that grow apart can touch a row many times in one trial.
    visit(*begin, std::min(end - begin, kMaxTrials));
    begin = end;
  }
}

// A row saves its bytes each time that it is touched, so the most touched are best at any width.
void KeepMostTouched(std::span<Share> shares, size_t max_bytes) {
  std::vector<size_t> bytes_by_touches(kMaxTrials + 1);
  for (Share& share : shares) {
    hwy::VQSort(reinterpret_cast<int64_t*>(share.rows.data()), share.rows.size(),
                hwy::SortAscending());
    ForEachTouched(share.rows, [&](Row /*row*/, int64_t touches) {
      bytes_by_touches[touches] += share.bytes_per_row;
    });
  }
  // Rows above the threshold all fit, and those at it take what room is left.
  int64_t threshold = kMaxTrials;
  size_t room = max_bytes;
  for (; threshold > kMinTouches && bytes_by_touches[threshold] <= room; --threshold) {
    room -= bytes_by_touches[threshold];
  }
  for (Share& share : shares) {
    Buffer<Row> kept;
    ForEachTouched(share.rows, [&](Row row, int64_t touches) {
      if (touches < threshold || (touches == threshold && room < share.bytes_per_row)) return;
      if (touches == threshold) room -= share.bytes_per_row;
      kept.push_back(row);
    });
    share.rows = std::move(kept);
  }
}

absl::Status Fetch(Router& router, const Share& share, RowCache& cache) {
  const int table = router.schema().types[share.type].table;
  return router.GatherInPieces(
      {table, share.rows, cache.Reserve(router.schema(), table, share.columns, share.rows)});
}

}  // namespace

absl::StatusOr<std::shared_ptr<const RowCache>> FillCache(Router& router, const Workload& workload,
                                                          size_t max_bytes) {
  const Schema& schema = router.schema();
  std::vector<Share> shares = SharesOf(schema, workload.plan);
  if (max_bytes == 0 || shares.empty() || !router.client().has_remote_shards() ||
      workload.batches < kBatchesPerTrial) {
    return nullptr;
  }
  if (!ChooseAll(router.client(), shares, max_bytes)) {
    KHOP_RETURN_IF_ERROR(RunTrials(router, workload, shares));
    KeepMostTouched(shares, max_bytes);
  }
  auto cache = std::make_shared<RowCache>();
  for (const Share& share : shares) KHOP_RETURN_IF_ERROR(Fetch(router, share, *cache));
  if (cache->size_bytes() == 0) return nullptr;
  return cache;
}

}  // namespace khop
