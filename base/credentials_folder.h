#pragma once

#include <string>
#include <string_view>

#include "base/certificates.h"
#include "base/files.h"

// Credentials as the files ca.crt, server.crt, server.key, client.crt, client.key and token.
namespace khop {

// Leaves out empty parts, and lets only the owner read the rest. Refuses a folder with any content.
absl::Status WriteCredentialsFolder(const Path& folder, const Credentials& credentials);

// Reads and checks what `role` needs, so a client never touches the servers' key.
absl::StatusOr<Credentials> ReadCredentialsFolder(const Path& folder, Role role);

// Drops the white space around it. A failure names `origin` and never quotes `text`.
absl::StatusOr<std::string> ParseToken(std::string_view text, std::string_view origin, Role role);

}  // namespace khop
