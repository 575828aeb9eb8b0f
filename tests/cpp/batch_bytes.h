#pragma once

#include <span>
#include <string>

#include "client/batch.h"

namespace khop {

// Everything that a batch holds, with each array's length before it.
inline std::string BytesOf(const Batch& batch) {
  std::string bytes = absl::StrCat(batch.id.epoch, " ", batch.id.step, " ", batch.global_size);
  const auto add = [&](const auto& array) {
    const std::span<const std::byte> raw = std::as_bytes(std::span(array));
    absl::StrAppend(&bytes, " ", raw.size(), ":",
                    std::string_view(reinterpret_cast<const char*>(raw.data()), raw.size()));
  };
  add(batch.seed_ordinals);
  for (const VertexSet& type : batch.types) {
    add(type.vertices);
    add(type.ends);
    if (batch.trees.grows_apart) add(type.trees);
  }
  for (const std::vector<EdgeSet>& hop : batch.hops) {
    for (const EdgeSet& edges : hop) {
      absl::StrAppend(&bytes, Number(edges.first_destination));
      add(edges.offsets);
      add(edges.sources);
      if (!edges.columns.empty()) add(edges.rows);
      for (const Buffer<std::byte>& column : edges.columns) add(column);
    }
  }
  if (batch.trees.grows_apart) add(batch.trees.times);
  if (batch.links.relation) {
    for (const auto* ends :
         {&batch.links.sources, &batch.links.destinations, &batch.links.negatives})
      add(*ends);
  }
  for (const Buffer<std::byte>& column : batch.columns) add(column);
  return bytes;
}

}  // namespace khop
