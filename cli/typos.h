#pragma once

#include <CLI/App.hpp>
#include <optional>
#include <string>

namespace khop {

// After a parse that failed: a line about the first word that is no flag or command of `app`, if
// there is one, with the name that was likely meant.
std::optional<std::string> ExplainUnknownWord(const CLI::App& app);

}  // namespace khop
