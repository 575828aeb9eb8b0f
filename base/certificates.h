#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/access.h"
#include "base/status.h"

// Every call into OpenSSL. Certificates and keys are PEM, and threads may call anything at once.
namespace khop {

// Clients expect this name of every server, so a server may have any address and any host name.
inline constexpr char kServerName[] = "khop-server";

enum class Role : uint8_t { kClient, kServer };

// An authority, an identity for each role that is good for that role only, and a token. The
// authority's key is forgotten, so nobody can issue more.
absl::StatusOr<Credentials> IssueCredentials(std::chrono::days validity);

absl::StatusOr<std::string> NewToken();

// Takes as long for a nearly right token as for a wholly wrong one.
bool IsSameToken(std::string_view shown, std::string_view own);

bool HoldsCertificate(std::string_view text);

// Whether the key is readable and belongs to the certificate.
absl::Status CheckKey(const Identity& identity);

// Whether `authority` vouches, today, for the first certificate of `chain` in that role. The
// message is OpenSSL's reason.
absl::Status VerifyCertificate(std::string_view chain, std::string_view authority, Role role);

// "has expired; <remedy>" and the like, for a text that holds such a reason.
std::string ExplainDistrust(std::string_view reason);

}  // namespace khop
