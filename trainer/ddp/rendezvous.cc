#include "trainer/ddp/rendezvous.h"

#include <future>
#include <iostream>
#include <thread>
#include <torch/csrc/distributed/c10d/FileStore.hpp>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

#include "absl/cleanup/cleanup.h"
#include "trainer/ddp/nccl.h"
#include "trainer/ddp/roll_call.h"
#include "trainer/guard.h"

namespace khop {
namespace {

using StorePointer = c10::intrusive_ptr<c10d::Store>;

std::chrono::milliseconds InMilliseconds(Seconds duration) {
  return std::chrono::ceil<std::chrono::milliseconds>(duration);
}

class StoreBoard final : public Noticeboard {
 public:
  explicit StoreBoard(c10d::Store& store) : store_(store) {}

  std::optional<std::string> Read(const std::string& key) override {
    return store_.check({key}) ? std::optional(store_.get_to_str(key)) : std::nullopt;
  }
  void Write(const std::string& key, const std::string& value) override { store_.set(key, value); }
  std::string WriteIfAbsent(const std::string& key, const std::string& value) override {
    return store_.compareSet(key, std::string(), value);
  }
  void Append(const std::string& key, const std::string& value) override {
    store_.append(key, {value.begin(), value.end()});
  }

 private:
  c10d::Store& store_;
};

// c10d waits for ever on a store that accepts a connection and then keeps silent. So `action` runs
// on a thread that may be left behind, and must own all that it uses.
template <typename Action>
auto CallStore(const Ranks& ranks, const WaitPolicy& wait, const Action& action)
    -> decltype(action()) {
  // Lets an action that keeps the deadline itself give its own reason.
  constexpr Seconds kGrace{3};
  const std::string lost = absl::StrCat(
      "rank ", ranks.rank, " cannot meet the others at ",
      ranks.rendezvous_file.empty() ? ranks.master.ToString() : ranks.rendezvous_file.native(),
      "; rank 0 has ended, or another program has that port");
  std::packaged_task<decltype(action())()> task([=] { return Guard(lost, action); });
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  if (result.wait_for(wait.timeout + kGrace) == std::future_status::ready) return result.get();
  return TimedOut(lost, ": no answer within ", wait.timeout.count(), " s");
}

// c10d would listen on every interface, and explain a taken port with a stack trace.
absl::StatusOr<Descriptor> ListenAsMaster(const HostPort& master) {
  HostPort address = master;
  if (!IsLoopback(master.host)) {
    KHOP_ASSIGN_OR_RETURN(const std::string numeric, Resolve(master.host));
    address.host = numeric.contains(':') ? "::" : "0.0.0.0";
  }
  absl::StatusOr<Descriptor> listener = ListenOn(address);
  if (listener.ok()) return listener;
  return Refused("rank 0 ", listener.status().message(),
                 "; choose a free MASTER_PORT, and see that only one process has RANK 0");
}

absl::StatusOr<StorePointer> OpenStore(const Ranks& ranks, const WaitPolicy& wait) {
  if (!ranks.rendezvous_file.empty()) {
    return CallStore(ranks, wait, [=]() -> absl::StatusOr<StorePointer> {
      return c10::make_intrusive<c10d::FileStore>(ranks.rendezvous_file, ranks.world_size);
    });
  }
  c10d::TCPStoreOptions options{.port = static_cast<uint16_t>(ranks.master.port),
                                .isServer = ranks.rank == 0 && !ranks.launcher_hosts_store,
                                .waitWorkers = false,
                                .timeout = InMilliseconds(wait.timeout)};
  Descriptor listener;
  if (options.isServer) {
    KHOP_ASSIGN_OR_RETURN(listener, ListenAsMaster(ranks.master));
  }
  Patience patience(wait);
  for (absl::Status reached; !(reached = TryConnect(ranks.master)).ok();) {
    KHOP_RETURN_IF_ERROR(patience.Pause(absl::StrCat("rank 0 (", reached.message(), ")"),
                                        "start rank 0 on the host MASTER_ADDR"));
  }
  if (options.isServer) options.masterListenFd = listener.release();
  return CallStore(ranks, wait, [=]() -> absl::StatusOr<StorePointer> {
    return c10::make_intrusive<c10d::TCPStore>(ranks.master.host, options);
  });
}

// Gloo's own choice is whatever the host's name resolves to, which is often loopback.
absl::StatusOr<std::shared_ptr<gloo::transport::Device>> ChooseDevice(const Ranks& ranks) {
  using Gloo = c10d::ProcessGroupGloo;
  if (!ranks.rendezvous_file.empty()) return Gloo::createDeviceForHostname("127.0.0.1");
  if (const char* names = std::getenv("GLOO_SOCKET_IFNAME"); names != nullptr && *names != '\0') {
    return Gloo::createDeviceForInterface({names, std::strcspn(names, ",")});
  }
  KHOP_ASSIGN_OR_RETURN(std::string address, LocalAddressToward(ranks.master.host));
  // The master's name can mean loopback on the master alone.
  if (IsLoopback(address) && !IsLoopback(ranks.master.host) &&
      ranks.local_world_size < ranks.world_size) {
    address = FirstExternalAddress().value_or(address);
  }
  return Gloo::createDeviceForHostname(address);
}

absl::StatusOr<Backends> Connect(const StorePointer& store, const Ranks& ranks,
                                 const WaitPolicy& wait, c10::Device device) {
  // The pulse finds a dead rank. This is for one that hangs alive, and must outlast a batch that
  // waits for a shard at every hop.
  const auto options = c10d::ProcessGroupGloo::Options::create(
      InMilliseconds(std::max<Seconds>(10 * wait.timeout, std::chrono::minutes(30))));
  options->threads = 1;
  KHOP_ASSIGN_OR_RETURN(options->devices.emplace_back(), ChooseDevice(ranks));
  // Gloo greets on standard output, which is for results.
  std::cout.setstate(std::ios::failbit);
  const absl::Cleanup unmute = [] { std::cout.clear(); };
  Backends backends{store, c10::make_intrusive<c10d::ProcessGroupGloo>(store, ranks.rank,
                                                                       ranks.world_size, options)};
  if constexpr (KHOP_WITH_CUDA) {
    const auto own_keys = c10::make_intrusive<c10d::PrefixStore>("nccl", store);
    if (device.is_cuda()) backends.nccl = NewNcclBackend(own_keys, ranks, options->timeout, device);
  }
  return backends;
}

}  // namespace

absl::StatusOr<Backends> Rendezvous(const Ranks& ranks,
                                    const std::map<std::string, std::string>& settings,
                                    const WaitPolicy& wait, c10::Device device) {
  KHOP_RETURN_IF_ERROR(ranks.CheckMeetingPlace());
  // Makes c10d obey TORCH_CPP_LOG_LEVEL.
  c10::initLogging();
  KHOP_ASSIGN_OR_RETURN(const StorePointer store, OpenStore(ranks, wait));
  KHOP_ASSIGN_OR_RETURN(const std::string prefix, CallStore(ranks, wait, [=] {
                          StoreBoard board(*store);
                          return CallRoll(board, ranks, settings, wait);
                        }));
  KHOP_RETURN_IF_ERROR(CallStore(ranks, wait, [=] {
    StoreBoard board(*store);
    return ConfirmRoll(board, prefix, ranks, wait);
  }));
  return CallStore(ranks, {.timeout = 2 * wait.timeout}, [=] {
    return Guard(absl::StrCat("rank ", ranks.rank, " cannot connect to the other ranks; set ",
                              "GLOO_SOCKET_IFNAME to an interface that they reach"),
                 [&] {
                   return Connect(c10::make_intrusive<c10d::PrefixStore>(prefix, store), ranks,
                                  wait, device);
                 });
  });
}

}  // namespace khop
