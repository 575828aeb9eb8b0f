#pragma once

#include "ingest/readers/context.h"
#include "ingest/readers/vertex_ids.h"
#include "ingest/readers/vertex_roles.h"

// Splits that the user's files state.
namespace khop {

// From a column of names or from columns of masks. Empty if there are neither.
absl::StatusOr<std::vector<SplitIndex>> ReadSplitColumns(const Block& block,
                                                         const VertexRoles& roles);

// Gives each vertex's row in a table without ids.
using RowMatcher =
    absl::FunctionRef<absl::StatusOr<Array<InputRow>>(std::string_view name, size_t rows)>;

// From files of ids or masks. Fails if a vertex is in two splits.
absl::Status ReadSplitFiles(const VertexSource& source, const VertexIds& ids, RowMatcher match_rows,
                            const ReadContext& context, Array<SplitIndex>& splits);

}  // namespace khop
