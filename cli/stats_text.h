#pragma once

#include <string>

#include "cli/text.h"
#include "client/client_stats.h"
#include "client/cluster_stats.h"

// Statistics as people read them.
namespace khop {

// Tables of the servers, their shares and their work, with totals, and then the warnings.
std::string FormatStats(const ClusterStats& stats);

// One short row for each server.
std::string FormatStatsBriefly(const ClusterStats& stats);

TextRows RowsOf(const ClientStats& stats);

}  // namespace khop
