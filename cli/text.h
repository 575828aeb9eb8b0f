#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/cluster_stats.h"
#include "graph/schema.h"

// Results as people read them.
namespace khop {

// "1,234,567"
std::string Grouped(int64_t count);

// The first row is the heading. The first `text_columns` are set left, the rest right.
std::string FormatTable(const std::vector<std::vector<std::string>>& rows, size_t text_columns);

std::string FormatSchema(const Schema& schema);
std::string FormatStats(const ClusterStats& stats);

}  // namespace khop
