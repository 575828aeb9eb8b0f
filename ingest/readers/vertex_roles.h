#pragma once

#include "ingest/columns/attributes.h"

namespace khop {

// What the user gave a table for, which decides what its unnamed columns are.
enum class Purpose : uint8_t { kVertices, kFeatures, kLabels };

// Which columns of one file of vertices are for what.
struct VertexRoles : AttributeRoles {
  VertexRoles(const VertexSource& source, Purpose purpose);

  TableOptions Options();
  // Fails where a guess could be wrong.
  absl::Status Find(const TableInfo& info, Roles& roles);

  Role id, label, split, ignore;
  std::array<Role, kSplitNames.size()> masks;

 private:
  std::vector<Role*> All();
  absl::Status FindId(const TableInfo& info, Roles& roles);
  absl::Status FindLabel(const TableInfo& info, Roles& roles);

  const VertexSource& source_;
  Purpose purpose_;
};

// The usual names of a column of this type's ids.
Words UsualIdNames(const VertexSource& source);

}  // namespace khop
