#pragma once

#include "ingest/progress.h"
#include "ingest/sources/source.h"

namespace khop {

// How readers speak to the user.
struct ReadContext {
  const ProgressObserver& observer;
  Words& notes;
};

}  // namespace khop
