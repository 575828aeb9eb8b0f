#pragma once

#include "client/python/graph.h"

namespace khop::python {

// Walks and aggregation.
void BindOperations(nb::class_<Graph>& graph);

}  // namespace khop::python
