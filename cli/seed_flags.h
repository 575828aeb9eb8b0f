#pragma once

#include <string>
#include <vector>

#include "cli/flags.h"
#include "cli/json.h"

// For commands that start from vertices which the user lists, and that print ids.
namespace khop {

// --seeds and --seed-id, of which one is required. It takes the command's final callback.
void AddSeedIds(CLI::App& command, std::vector<std::string>& ids);

absl::StatusOr<int> FindType(const Schema& schema, const std::string& name);

// A number or a string, as the type's ids are.
Json IdAsJson(const VertexType& type, const std::string& id);

}  // namespace khop
