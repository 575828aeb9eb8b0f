#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "base/access.h"
#include "base/patience.h"

namespace khop {

// What a call arrives with.
struct Visitor {
  // As in "/khop.rpc.Shard/Sample".
  std::string_view method;
  bool uses_tls = false;
  // PEM. TLS has proved that the caller holds the certificate's key, and no more than that.
  std::string_view certificate;
  std::string_view intermediates;
  std::optional<std::string_view> token;
};

// Decides which calls a server takes. Threads may share it.
class Gate {
 public:
  explicit Gate(Access access) : access_(std::move(access)) {}

  // A refusal is UNAUTHENTICATED, with a message for the caller's user.
  absl::Status Admit(const Visitor& visitor);

 private:
  absl::Status CheckCertificate(const Visitor& visitor);

  Access access_;
  absl::Mutex mutex_;
  // Verifying takes longer than a small call, so a good verdict stands for a while.
  absl::flat_hash_map<std::string, Clock::time_point> trusted_until_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace khop
