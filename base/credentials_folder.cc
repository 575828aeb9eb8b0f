#include "base/credentials_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"

namespace khop {
namespace {

constexpr size_t kMaxFileBytes = 1 << 20;
constexpr size_t kMinTokenLength = 16;
// Well within what gRPC lets a call's metadata hold.
constexpr size_t kMaxTokenLength = 4096;

absl::Status WritePrivateFile(const Path& path, std::string_view content) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file.get() < 0) return SystemError(LastError(), "cannot write ", path.native());
  KHOP_RETURN_IF_ERROR(WriteFile(path, content));
  return Sync(path);
}

// A broken link counts, so that it is an error rather than a check that is silently left out.
bool IsPresent(const Path& path) {
  struct stat ignored{};
  return lstat(path.c_str(), &ignored) == 0 || errno != ENOENT;
}

absl::StatusOr<std::string> ReadCertificates(const Path& path) {
  KHOP_ASSIGN_OR_RETURN(std::string text, ReadFile(path, kMaxFileBytes));
  if (!HoldsCertificate(text)) return Invalid(path.native(), " is not a PEM certificate");
  return text;
}

absl::StatusOr<Identity> ReadIdentity(const Path& certificate, const Path& key) {
  Identity identity;
  KHOP_ASSIGN_OR_RETURN(identity.certificate, ReadCertificates(certificate));
  KHOP_ASSIGN_OR_RETURN(identity.key, ReadFile(key, kMaxFileBytes));
  const absl::Status checked = CheckKey(identity);
  if (!checked.ok()) return Invalid(key.native(), " ", checked.message());
  return identity;
}

// Every client would refuse a bad one, so the server says so at once.
absl::StatusOr<Identity> ReadServerIdentity(const Path& folder, std::string_view authority) {
  const Path certificate = folder / "server.crt";
  const Path key = folder / "server.key";
  if (!IsPresent(certificate) || !IsPresent(key)) {
    return Refused(folder.native(), " lacks server.crt or server.key, so it is for clients only; ",
                   "give a server or a tracker the whole folder");
  }
  KHOP_ASSIGN_OR_RETURN(Identity identity, ReadIdentity(certificate, key));
  const absl::Status trust = VerifyCertificate(identity.certificate, authority, Role::kServer);
  if (!trust.ok()) return Refused(certificate.native(), " ", ExplainDistrust(trust.message()));
  return identity;
}

}  // namespace

absl::Status WriteCredentialsFolder(const Path& folder, const Credentials& credentials) {
  KHOP_RETURN_IF_ERROR(MakeFolders(folder));
  KHOP_ASSIGN_OR_RETURN(const std::vector<std::string> present, ListFolder(folder));
  if (!present.empty()) {
    return Refused(folder.native(), " is not empty, and credentials are never overwritten; name ",
                   "a new folder");
  }
  if (chmod(folder.c_str(), 0700) != 0) {
    return SystemError(LastError(), "cannot make ", folder.native(), " private");
  }
  // What clients must show comes first, so that a folder cut short cannot serve with fewer checks.
  const auto files = std::to_array<std::pair<const char*, std::string>>({
      {"ca.crt", credentials.authority},
      {"token", credentials.token.empty() ? "" : credentials.token + "\n"},
      {"client.crt", credentials.client.certificate},
      {"client.key", credentials.client.key},
      {"server.crt", credentials.server.certificate},
      {"server.key", credentials.server.key},
  });
  for (const auto& [name, content] : files) {
    if (!content.empty()) KHOP_RETURN_IF_ERROR(WritePrivateFile(folder / name, content));
  }
  return Sync(folder);
}

absl::StatusOr<Credentials> ReadCredentialsFolder(const Path& folder, Role role) {
  const auto has = [&](const char* name) { return IsPresent(folder / name); };
  const bool has_client = has("client.crt") || has("client.key");
  const bool uses_tls = has("ca.crt") || has_client || has("server.crt") || has("server.key");
  if (!uses_tls && !has("token")) {
    return absl::NotFoundError(absl::StrCat("there are no credentials in ", folder.native(),
                                            "; make them with `khop credentials DIR`"));
  }
  Credentials credentials;
  if (uses_tls) {
    KHOP_ASSIGN_OR_RETURN(credentials.authority, ReadCertificates(folder / "ca.crt"));
  }
  if (uses_tls && role == Role::kServer) {
    KHOP_ASSIGN_OR_RETURN(credentials.server, ReadServerIdentity(folder, credentials.authority));
  }
  if (has_client) {
    KHOP_ASSIGN_OR_RETURN(credentials.client,
                          ReadIdentity(folder / "client.crt", folder / "client.key"));
  }
  if (has("token")) {
    const Path path = folder / "token";
    KHOP_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxFileBytes));
    KHOP_ASSIGN_OR_RETURN(credentials.token, ParseToken(text, path.native(), role));
  }
  return credentials;
}

absl::StatusOr<std::string> ParseToken(std::string_view text, std::string_view origin, Role role) {
  const std::string_view token = absl::StripAsciiWhitespace(text);
  // A client's short token is merely wrong, which its server will say.
  const size_t shortest = role == Role::kServer ? kMinTokenLength : 1;
  if (token.size() < shortest || token.size() > kMaxTokenLength ||
      !std::ranges::all_of(token, absl::ascii_isgraph)) {
    return Invalid(origin, " does not hold a token, which is ", kMinTokenLength, " to ",
                   kMaxTokenLength, " printable ASCII characters without spaces");
  }
  return std::string(token);
}

}  // namespace khop
