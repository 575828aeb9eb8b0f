#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/router.h"

// Between vertices and the user's ids as text, whether a type's ids are text or integers.
namespace khop {

absl::StatusOr<std::vector<std::string>> ReadIds(Router& router, int type,
                                                 std::span<const Vertex> vertices);

// Fails if an id is unknown.
absl::StatusOr<std::vector<Vertex>> FindIds(Router& router, int type,
                                            std::span<const std::string> ids);

}  // namespace khop
