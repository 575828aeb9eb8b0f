#include "base/gate.h"

#include "base/certificates.h"

namespace khop {
namespace {

constexpr std::chrono::seconds kVerdictLifetime{10};
constexpr size_t kMaxVerdicts = 4096;

constexpr std::string_view kUseCredentials =
    "pass the cluster's folder with --credentials or KHOP_CREDENTIALS";

template <typename... Parts>
absl::Status Refusal(const Parts&... parts) {
  return absl::UnauthenticatedError(absl::StrCat(parts...));
}

bool IsHealthCheck(std::string_view method) {
  return method == "/grpc.health.v1.Health/Check" || method == "/grpc.health.v1.Health/Watch";
}

}  // namespace

absl::Status Gate::Admit(const Visitor& visitor) {
  if (IsHealthCheck(visitor.method)) return absl::OkStatus();
  const Credentials& own = access_.credentials();
  if (own.uses_tls() && !visitor.uses_tls) {
    return Refusal("the server needs TLS and the client does not use it; ", kUseCredentials);
  }
  if (!own.client.empty()) KHOP_RETURN_IF_ERROR(CheckCertificate(visitor));
  if (own.token.empty()) return absl::OkStatus();
  if (!visitor.token) {
    return Refusal("the token is missing; ", kUseCredentials, ", or set KHOP_TOKEN",
                   visitor.uses_tls ? "" : " (without TLS it goes only to 127.x.x.x or localhost)");
  }
  if (!IsSameToken(*visitor.token, own.token)) {
    return Refusal("the token is wrong; use the server's, and mind that KHOP_TOKEN overrides the ",
                   "token in the credentials folder");
  }
  return absl::OkStatus();
}

absl::Status Gate::CheckCertificate(const Visitor& visitor) {
  if (visitor.certificate.empty()) {
    return Refusal("the client certificate is missing; add the cluster's client.crt and ",
                   "client.key to the credentials folder");
  }
  const Clock::time_point now = Clock::now();
  {
    const absl::ReaderMutexLock lock(mutex_);
    const auto verdict = trusted_until_.find(visitor.certificate);
    if (verdict != trusted_until_.end() && now < verdict->second) return absl::OkStatus();
  }
  const absl::Status trust =
      VerifyCertificate(absl::StrCat(visitor.certificate, "\n", visitor.intermediates),
                        access_.credentials().authority, Role::kClient);
  if (!trust.ok()) return Refusal("the client certificate ", ExplainDistrust(trust.message()));
  const absl::MutexLock lock(mutex_);
  if (trusted_until_.size() >= kMaxVerdicts) trusted_until_.clear();
  trusted_until_[visitor.certificate] = now + kVerdictLifetime;
  return absl::OkStatus();
}

}  // namespace khop
