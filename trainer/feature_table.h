#pragma once

#include <memory>

#include "client/client.h"
#include "trainer/engine.h"
#include "trainer/features.h"

namespace khop {

// Every vertex's features on the engine's device, as `reader` makes them, or an undefined tensor if
// they exceed the engine's `table_bytes`. A batch then needs only its vertices' numbers, where
// gathering and copying its rows would take several times as long as the step.
absl::StatusOr<at::Tensor> UploadFeatureTable(const std::shared_ptr<const Client>& client,
                                              const FeatureReader& reader, const Engine& engine);

}  // namespace khop
