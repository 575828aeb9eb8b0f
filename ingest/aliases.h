#pragma once

#include <span>

#include "ingest/input_graph.h"

namespace khop {

// The alias table in which vertex number v has the weight `weights[rows[v]]`. Exactly those with a
// weight above 0 can be drawn. It is empty if a weight is unfit, or all are 0.
Array<Alias> BuildAliases(std::span<const float> weights, std::span<const InputRow> rows);

}  // namespace khop
