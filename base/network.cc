#include "base/network.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"

namespace khop {
namespace {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof(storage);

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  Descriptor NewSocket(int type) const {
    return Descriptor(socket(storage.ss_family, type | SOCK_CLOEXEC, 0));
  }
};

absl::StatusOr<SocketAddress> Lookup(const HostPort& address) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const std::string port = absl::StrCat(address.port);
  if (const int error = getaddrinfo(address.host.c_str(), port.c_str(), &hints, &found)) {
    return absl::NotFoundError(
        absl::StrCat("cannot resolve the host '", address.host, "': ", gai_strerror(error)));
  }
  const absl::Cleanup release = [found] { freeaddrinfo(found); };
  const addrinfo* chosen = found;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = found;
  SocketAddress result{.size = chosen->ai_addrlen};
  std::memcpy(&result.storage, chosen->ai_addr, chosen->ai_addrlen);
  return result;
}

std::string NumericHost(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(address, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  return host.data();
}

}  // namespace

absl::StatusOr<HostPort> HostPort::Parse(std::string_view text) {
  std::string_view host = text;
  int port = 0;
  const size_t colon = text.rfind(':');
  const bool has_port =
      colon != std::string_view::npos && (text.find(':') == colon || text[colon - 1] == ']');
  if (has_port) {
    host = text.substr(0, colon);
    if (!absl::SimpleAtoi(text.substr(colon + 1), &port) || port < 0 || port > 65535) {
      return Invalid("the port in '", text, "' is not a number from 0 to 65535");
    }
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || host.find_first_of("/[] ") != std::string_view::npos) {
    return Invalid("'", text, "' is not HOST or HOST:PORT");
  }
  return HostPort{.host = std::string(host), .port = port};
}

std::string HostPort::ToString() const {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port)
                                      : absl::StrCat(host, ":", port);
}

bool IsLoopback(std::string_view host) {
  return host == "localhost" || host == "::1" || host.starts_with("127.");
}

bool IsWildcard(std::string_view host) { return host == "0.0.0.0" || host == "::"; }

absl::StatusOr<std::string> Resolve(const std::string& host) {
  KHOP_ASSIGN_OR_RETURN(SocketAddress address, Lookup({.host = host}));
  return NumericHost(address.get(), address.size);
}

absl::StatusOr<std::string> LocalAddressToward(const std::string& peer) {
  KHOP_ASSIGN_OR_RETURN(SocketAddress remote, Lookup({.host = peer, .port = 1}));
  const Descriptor probe = remote.NewSocket(SOCK_DGRAM);
  SocketAddress local;
  if (connect(probe.get(), remote.get(), remote.size) != 0 ||
      getsockname(probe.get(), local.get(), &local.size) != 0) {
    return SystemError(LastError(), "no route to ", peer);
  }
  return NumericHost(local.get(), local.size);
}

std::optional<std::string> FirstExternalAddress() {
  ifaddrs* interfaces = nullptr;
  if (getifaddrs(&interfaces) != 0) return std::nullopt;
  const absl::Cleanup release = [interfaces] { freeifaddrs(interfaces); };
  for (const ifaddrs* each = interfaces; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr != nullptr && each->ifa_addr->sa_family == AF_INET &&
        (each->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING) {
      return NumericHost(each->ifa_addr, sizeof(sockaddr_in));
    }
  }
  return std::nullopt;
}

absl::StatusOr<Descriptor> ListenOn(const HostPort& address) {
  KHOP_ASSIGN_OR_RETURN(SocketAddress local, Lookup(address));
  Descriptor listener = local.NewSocket(SOCK_STREAM);
  const int on = 1;
  if (setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
      bind(listener.get(), local.get(), local.size) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    return SystemError(LastError(), "cannot listen on ", address.ToString());
  }
  return listener;
}

absl::Status TryConnect(const HostPort& address) {
  KHOP_ASSIGN_OR_RETURN(SocketAddress remote, Lookup(address));
  const Descriptor probe = remote.NewSocket(SOCK_STREAM);
  const timeval limit{.tv_sec = 1};
  if (setsockopt(probe.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) != 0 ||
      connect(probe.get(), remote.get(), remote.size) != 0) {
    if (errno == EINPROGRESS) errno = ETIMEDOUT;
    return SystemError(LastError(), "cannot connect to ", address.ToString());
  }
  return absl::OkStatus();
}

std::string HostName() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string HostId() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  std::error_code ignored;
  return absl::StrCat(boot, "/",
                      std::filesystem::read_symlink("/proc/self/ns/net", ignored).native());
}

}  // namespace khop
