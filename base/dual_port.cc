#include "base/dual_port.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <cstdint>
#include <deque>
#include <vector>

#include "base/patience.h"

namespace khop {
namespace {

// The type of TLS's handshake record. HTTP/2 opens with "PRI".
constexpr uint8_t kTlsFirstByte = 22;

// Clients speak at once, so these only keep silent strangers from using up the descriptors.
constexpr size_t kMaxSilent = 256;
constexpr std::chrono::seconds kMaxSilence{20};

struct Silent {
  Descriptor connection;
  Clock::time_point deadline;
};

// Hands the connection over if it has spoken. Returns whether to go on waiting for it.
bool Sort(Descriptor& connection, const DualPort::Receiver& receiver) {
  uint8_t first = 0;
  const ssize_t count = recv(connection.get(), &first, 1, MSG_PEEK);
  if (count == 1) receiver(std::move(connection), first == kTlsFirstByte);
  return count < 0 && (errno == EAGAIN || errno == EINTR);
}

}  // namespace

absl::StatusOr<std::unique_ptr<DualPort>> DualPort::Open(const HostPort& address) {
  std::unique_ptr<DualPort> port(new DualPort);
  KHOP_ASSIGN_OR_RETURN(port->listener_, ListenOn(address));
  const int listener = port->listener_.get();
  // The port lies at the same place for IPv4.
  sockaddr_in6 bound{};
  socklen_t size = sizeof(bound);
  if (fcntl(listener, F_SETFL, O_NONBLOCK) != 0 ||
      getsockname(listener, reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
    return SystemError(LastError(), "cannot listen on ", address.ToString());
  }
  port->port_ = ntohs(bound.sin6_port);
  return port;
}

void DualPort::Start(Receiver receiver) {
  thread_ = std::jthread(
      [this, receiver = std::move(receiver)](const std::stop_token& stop) { Run(stop, receiver); });
}

void DualPort::Run(const std::stop_token& stop, const Receiver& receiver) const {
  // This wakes `poll`.
  const std::stop_callback on_stop(stop, [this] { shutdown(listener_.get(), SHUT_RDWR); });
  std::deque<Silent> silent;
  while (!stop.stop_requested()) {
    std::vector<pollfd> watched = {{.fd = listener_.get(), .events = POLLIN}};
    for (const Silent& each : silent) watched.push_back({each.connection.get(), POLLIN});
    poll(watched.data(), watched.size(), /*timeout=*/1000);

    const Clock::time_point now = Clock::now();
    for (size_t i = 0; i < silent.size(); ++i) {
      const bool waits = watched[i + 1].revents == 0 || Sort(silent[i].connection, receiver);
      if (!waits || now > silent[i].deadline) silent[i].connection = Descriptor();
    }
    std::erase_if(silent, [](const Silent& each) { return each.connection.get() < 0; });

    Descriptor connection(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (connection.get() >= 0) {
      const int on = 1;
      setsockopt(connection.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
      if (silent.size() == kMaxSilent) silent.pop_front();
      silent.push_back({std::move(connection), now + kMaxSilence});
    } else if (errno != EAGAIN) {
      // Out of descriptors, the listener stays readable.
      SleepFor(Seconds(0.01), stop);
    }
  }
}

}  // namespace khop
