#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace khop {

// Reads ids as import does, from the `column` of that name or number. Without one, the table has a
// single column, or an id column of a usual name, such as that of their `type`. They keep the
// file's order and its repeats, and integers are spelled as they print.
absl::StatusOr<std::vector<std::string>> ReadIdList(const Path& file, bool integer_ids,
                                                    const std::string& type = "node",
                                                    const std::string& column = "");

}  // namespace khop
