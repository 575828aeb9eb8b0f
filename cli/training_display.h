#pragma once

#include "trainer/train.h"

namespace khop {

// A line for each epoch on standard output, and a progress bar if standard error is a terminal.
TrainObserver DisplayTraining(int64_t epochs);

std::string FormatResult(const TrainResult& result);

}  // namespace khop
