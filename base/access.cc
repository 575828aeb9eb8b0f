#include "base/access.h"

#include <cstdlib>

#include "absl/base/no_destructor.h"
#include "base/credentials_folder.h"

namespace khop {
namespace {

std::string Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

absl::StatusOr<Credentials> Load(const Access::Folder& given, Role role) {
  Credentials credentials;
  if (const Path folder = given.value_or(Variable(kCredentialsVariable)); !folder.empty()) {
    absl::StatusOr<Credentials> read = ReadCredentialsFolder(folder, role);
    if (!read.ok()) return given ? read.status() : Within(read.status(), kCredentialsVariable);
    credentials = *std::move(read);
  }
  if (const std::string text = Variable(kTokenVariable); !text.empty()) {
    KHOP_ASSIGN_OR_RETURN(credentials.token, ParseToken(text, kTokenVariable, role));
  }
  return credentials;
}

}  // namespace

absl::StatusOr<Access> Access::ForClient(const Folder& folder) {
  KHOP_ASSIGN_OR_RETURN(Credentials credentials, Load(folder, Role::kClient));
  return Access(std::move(credentials));
}

absl::StatusOr<Access> Access::ForServer(const Folder& folder, bool is_insecure) {
  KHOP_ASSIGN_OR_RETURN(Credentials credentials, Load(folder, Role::kServer));
  if (credentials.uses_tls() && !credentials.identifies_clients() && !is_insecure) {
    return Refused("the credentials hold neither a token nor a client certificate, so the server ",
                   "would let anyone in; add one of them, or pass --insecure");
  }
  return Access(std::move(credentials), is_insecure);
}

const Credentials& Access::credentials() const {
  static const absl::NoDestructor<Credentials> none;
  return credentials_ == nullptr ? *none : *credentials_;
}

absl::Status Access::CheckFitForNetwork() const {
  const Credentials& own = credentials();
  if (own.uses_tls() && own.identifies_clients()) return absl::OkStatus();
  // Even with --insecure, since no client would send it.
  if (!own.token.empty()) {
    return Refused("a token needs TLS beyond loopback; run `khop credentials DIR` once and pass ",
                   "--credentials DIR, or drop the token and pass --insecure");
  }
  if (is_insecure_) return absl::OkStatus();
  return Refused("anyone who reaches it could use it; run `khop credentials DIR` once and pass ",
                 "--credentials DIR to every command, or pass --insecure");
}

}  // namespace khop
