#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "base/network.h"

namespace khop {

// A listening port that tells TLS connections from plain ones by their first byte. A port for TLS
// alone would hang up on a plain client, which could not tell that from a dying server, and would
// shut out health probes, many of which know no TLS.
class DualPort {
 public:
  // Gets each connection, non-blocking and with nothing read from it, on the port's own thread.
  using Receiver = std::function<void(Descriptor connection, bool is_tls)>;

  // Port 0 takes a free one. Connections queue up until `Start`.
  static absl::StatusOr<std::unique_ptr<DualPort>> Open(const HostPort& address);

  int port() const { return port_; }
  // Call once. It accepts until it is destroyed.
  void Start(Receiver receiver);

 private:
  DualPort() = default;
  void Run(const std::stop_token& stop, const Receiver& receiver) const;

  Descriptor listener_;
  int port_ = 0;
  std::jthread thread_;
};

}  // namespace khop
