#pragma once

#include <optional>
#include <string>
#include <string_view>

// What the values of Slurm's variables mean. A malformed one gives nothing.
namespace khop {

// Whether it is one of the huge ids that stand for a batch script, salloc's shell or a login.
bool IsReservedStep(std::string_view step_id);

// With "2(x3),1", nodes 0 to 2 have two tasks each, and node 3 has one.
std::optional<int> TasksOnNode(std::string_view counts, int node);

// "rack1-n03" of "rack[1-2]-n[03-08,11],login".
std::optional<std::string> FirstHost(std::string_view hosts);

// From 20000 to 29999, below the ports that Linux gives to outgoing connections.
int PortOfStep(int job, int step);

}  // namespace khop
