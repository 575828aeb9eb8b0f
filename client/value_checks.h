#pragma once

#include <span>

#include "client/shard.h"

// Checks of the numbers in a reply that their user will follow into an array.
namespace khop {

bool AreWithin(std::span<const Row> rows, RowBounds bounds);

// Of a finished task: members of a split, labels, and the places of text ids.
absl::Status CheckValues(const GatherTask& task);

// For vertices that a shard gave.
absl::Status CheckVertices(const Schema& schema, int type, std::span<const Vertex> vertices);

}  // namespace khop
