#include "trainer/sweep.h"

#include <algorithm>

namespace khop {

LoaderOptions SweepOptions(const Schema& schema, Plan plan, const Ranks& ranks) {
  constexpr int64_t kEdges = 1 << 19;
  constexpr int64_t kBytes = 16 << 20;
  constexpr int64_t kMaxSeeds = 1 << 14;
  const Table& vertices = schema.VerticesOf(0);
  int64_t seeds = kMaxSeeds;
  if (!plan.fanouts.empty()) {
    seeds = kEdges / (schema.tables[schema.relations.front().table].rows() / vertices.rows() + 1);
  }
  for (const ColumnRequest& column : plan.columns) {
    seeds = std::min<int64_t>(seeds, kBytes / vertices.GetColumn(column.name).row_bytes());
  }
  return {
      .plan = std::move(plan),
      .schedule = {.global_batch_size = std::clamp<int64_t>(seeds, 1, kMaxSeeds) * ranks.world_size,
                   .shuffle = false,
                   .rank = ranks.rank,
                   .world_size = ranks.world_size}};
}

absl::Status Sweep(std::shared_ptr<const Client> client, Seeds seeds, LoaderOptions options,
                   absl::FunctionRef<absl::Status(Batch&)> visit) {
  KHOP_ASSIGN_OR_RETURN(const auto loader,
                        Loader::Create(std::move(client), std::move(seeds), std::move(options)));
  while (true) {
    KHOP_ASSIGN_OR_RETURN(const auto batch, loader->Next());
    if (batch == nullptr) return absl::OkStatus();
    KHOP_RETURN_IF_ERROR(visit(*batch));
  }
}

absl::Status SweepColumn(const std::shared_ptr<const Client>& client, std::string_view column,
                         Scope scope, Group& group,
                         absl::FunctionRef<void(std::span<std::byte>)> visit) {
  const auto sweep = [&]() -> absl::Status {
    Router router(client);
    KHOP_ASSIGN_OR_RETURN(Seeds seeds, scope == Scope::kTraining
                                           ? Seeds::OfSplit(router, 0, kTrainSplit)
                                           : Seeds::OfType(client->schema(), 0));
    const Plan plan{.columns = {{.name = std::string(column), .seeds_only = true}}};
    return Sweep(client, std::move(seeds), SweepOptions(client->schema(), plan, group.ranks()),
                 [&](Batch& batch) {
                   visit(batch.columns.front());
                   return absl::OkStatus();
                 });
  };
  return group.Agree(sweep(), absl::StrCat("reading the ", column));
}

}  // namespace khop
