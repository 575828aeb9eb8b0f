#pragma once

#include "ingest/sources/source.h"

namespace khop {

// How the cells of feature columns are read.
struct CellRules {
  std::optional<char> list_separator;
  IfMissing missing = IfMissing::kError;
};

}  // namespace khop
