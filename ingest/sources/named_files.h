#pragma once

#include "ingest/sources/source.h"

namespace khop {

// One type and one relation, without files.
GraphSource PlainGraph();

// Gives the files of a folder, or the arrays of an .npz archive, the parts that their names
// suggest, as in `edges.csv.gz`, `x.npy` or `train_table`. A note lists the others.
absl::Status AddNamedFiles(const Path& folder, VertexSource& vertices, EdgeSource& edges,
                           Words& notes);

}  // namespace khop
