#pragma once

#include <memory>

#include "base/network.h"

namespace prometheus {
class Collectable;
class Exposer;
}  // namespace prometheus

namespace khop {

class ShardService;

// Shows a service's description to Prometheus, over plain HTTP at /metrics, until destroyed.
class MetricsServer {
 public:
  // Port 0 takes a free one.
  static absl::StatusOr<std::unique_ptr<MetricsServer>> Start(
      const HostPort& listen, std::shared_ptr<const ShardService> service);
  ~MetricsServer();

  // The numeric address that it listens on.
  const HostPort& address() const { return address_; }

 private:
  MetricsServer();

  HostPort address_;
  std::shared_ptr<prometheus::Collectable> collector_;
  std::unique_ptr<prometheus::Exposer> exposer_;
};

}  // namespace khop
