#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "client/loader.h"
#include "trainer/ddp/group.h"
#include "trainer/options.h"

namespace khop {

// Whether this rank has been asked to stop. May be empty.
using StopRequest = std::function<bool()>;

// This rank's batches of a split. Only the train split is shuffled.
absl::StatusOr<std::unique_ptr<Loader>> OpenSplit(const std::shared_ptr<const Client>& client,
                                                  std::string_view split, LoaderOptions loading,
                                                  const TrainOptions& options, const Ranks& ranks);

// Null once asked to stop, also in the middle of a wait for a server.
absl::StatusOr<std::shared_ptr<Batch>> NextUnlessStopped(Loader& loader, const StopRequest& stop);

// For all ranks, once one has got no batch: its failure, or else that it was asked to stop.
absl::Status ExplainStop(const absl::Status& own, Group& group);

}  // namespace khop
