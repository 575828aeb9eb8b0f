#pragma once

#include "ingest/input_graph.h"
#include "ingest/sources/source.h"

namespace khop {

// Unless they have splits, deals the labelled vertices out by lot or by time. Without labels it
// deals out all, but only if the user asks or their type `is_alone`.
absl::Status DrawSplits(const VertexSource& source, bool is_alone, InputVertices& vertices,
                        Words& notes);

}  // namespace khop
