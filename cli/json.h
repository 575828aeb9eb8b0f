#pragma once

#include <nlohmann/json.hpp>

#include "cli/command.h"

namespace khop {

using Json = nlohmann::ordered_json;

inline void AddJsonFlag(CLI::App& command, bool& json) {
  command.add_flag("--json", json, "Print one line of JSON");
}

inline void PrintJson(const Json& json) { Print(json.dump() + "\n"); }

}  // namespace khop
