#pragma once

#include "ingest/columns/label_columns.h"

namespace khop {

// Gives the vertices classes, several classes each, or real targets. Unless `source` says which,
// it follows from the labels, and where they could mean two things this fails.
absl::Status EncodeLabels(LabelColumns columns, const VertexSource& source, const RowChoice& choice,
                          InputVertices& vertices);

}  // namespace khop
