#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/status.h"

namespace khop {

struct HostPort {
  std::string host;
  int port = 0;

  // Reads HOST, HOST:PORT or [IPV6]:PORT. Without a port, the port is 0.
  static absl::StatusOr<HostPort> Parse(std::string_view text);
  std::string ToString() const;
};

// These two judge the text alone and resolve no name.
bool IsLoopback(std::string_view host);
bool IsWildcard(std::string_view host);

// The numeric address of `host`, IPv4 if it has one.
absl::StatusOr<std::string> Resolve(const std::string& host);

// This host's address on the route to `peer`. Sends nothing.
absl::StatusOr<std::string> LocalAddressToward(const std::string& peer);

// The IPv4 address of the first running interface that is not loopback.
std::optional<std::string> FirstExternalAddress();

absl::StatusOr<Descriptor> ListenOn(const HostPort& address);

// Whether something accepts connections at `address`, within a second.
absl::Status TryConnect(const HostPort& address);

std::string HostName();

// Equal for two processes exactly when they share a loopback interface. Host names cannot tell:
// containers repeat them or differ in them at will.
std::string HostId();

}  // namespace khop
