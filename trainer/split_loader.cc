#include "trainer/split_loader.h"

namespace khop {

absl::StatusOr<std::unique_ptr<Loader>> OpenSplit(const std::shared_ptr<const Client>& client,
                                                  std::string_view split, LoaderOptions loading,
                                                  const TrainOptions& options, const Ranks& ranks) {
  Router router(client);
  KHOP_ASSIGN_OR_RETURN(Seeds seeds, Seeds::OfSplit(router, 0, split));
  loading.schedule = {.global_batch_size = options.global_batch_size,
                      .shuffle = split == kTrainSplit,
                      .seed = options.seed,
                      .rank = ranks.rank,
                      .world_size = ranks.world_size};
  return Loader::Create(client, std::move(seeds), std::move(loading));
}

absl::StatusOr<std::shared_ptr<Batch>> NextUnlessStopped(Loader& loader, const StopRequest& stop) {
  while (!stop || !stop()) {
    if (loader.AwaitNext(Seconds(0.1))) return loader.Next();
  }
  return nullptr;
}

absl::Status ExplainStop(const absl::Status& own, Group& group) {
  KHOP_RETURN_IF_ERROR(group.Agree(own, "stopping"));
  return absl::CancelledError("stopped");
}

}  // namespace khop
