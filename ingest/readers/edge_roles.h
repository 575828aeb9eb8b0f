#pragma once

#include "ingest/columns/attributes.h"

namespace khop {

// Which columns of one file of edges are for what.
struct EdgeRoles : AttributeRoles {
  // A column may be named after the type at its end.
  EdgeRoles(const EdgeSource& edges, std::string_view source_type,
            std::string_view destination_type);

  std::vector<Role*> All() {
    return {&source, &destination, &weight, &time, &features, &categorical};
  }
  // Fails where a guess could be wrong.
  absl::Status Find(const TableInfo& info, Roles& roles);

  Role source, destination;
};

}  // namespace khop
