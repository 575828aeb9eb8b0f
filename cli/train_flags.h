#pragma once

#include <vector>

#include "cli/flags.h"
#include "trainer/options.h"

namespace khop {

// --device, --device-ids, --precision and --threads.
void AddDeviceFlags(CLI::App& command, DeviceOptions& options);

// Those and all others of training. Returns the flags.
std::vector<CLI::Option*> AddTrainFlags(CLI::App& command, TrainOptions& options);

}  // namespace khop
