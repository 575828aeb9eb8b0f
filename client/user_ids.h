#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/router.h"

// Between vertices and the user's ids as text, whether a type's ids are text or integers.
namespace khop {

inline std::string TextOf(UserId id) { return absl::StrCat(Number(id)); }
inline std::string TextOf(std::string id) { return id; }

absl::StatusOr<std::vector<std::string>> ReadIds(Router& router, int type,
                                                 std::span<const Vertex> vertices);

// Both fail if an id is unknown.
absl::StatusOr<std::vector<Vertex>> FindIds(Router& router, int type, std::span<const UserId> ids);
absl::StatusOr<std::vector<Vertex>> FindIds(Router& router, int type,
                                            std::span<const std::string> ids);

}  // namespace khop
