#include "server/admission.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <deque>
#include <future>
#include <latch>
#include <thread>

namespace khop {
namespace {

struct FakeCall final : CallLine {
  FakeCall(Admission& admission, std::string name)
      : peer(std::move(name)), ticket(admission, *this) {}

  std::string Peer() const override { return peer; }
  bool IsDead() const override { return is_dead; }
  void HangUp() override {
    is_dead = true;
    is_dead.notify_all();
  }

  absl::Status Enter() {
    KHOP_RETURN_IF_ERROR(ticket.Reserve(1));
    return ticket.AwaitTurn();
  }

  std::string peer;
  std::atomic<bool> is_dead = false;
  Admission::Ticket ticket;
};

void AwaitQueued(const Admission& admission, int calls) {
  while (admission.queued() != calls) std::this_thread::yield();
}

TEST(Admission, BoundsCallsAndLeavesRoomForOtherPeers) {
  Admission admission({.calls = 8});
  std::deque<FakeCall> calls;
  const auto admitted = [&](const std::string& peer) {
    int count = 0;
    while (calls.emplace_back(admission, peer).ticket.Reserve(1).ok()) ++count;
    return count;
  };
  const std::vector counts = {admitted("a"), admitted("b"), admitted("c"), admitted("d")};
  EXPECT_THAT(counts, testing::ElementsAre(4, 2, 1, 1));
  EXPECT_TRUE(absl::IsResourceExhausted(FakeCall(admission, "e").ticket.Reserve(1)));
  calls.clear();
  EXPECT_EQ(admission.load().calls, 0);
  EXPECT_EQ(admitted("a"), 4);
}

TEST(Admission, BoundsBytesButTakesAnyCallThatIsAlone) {
  Admission admission({.bytes = 100});
  EXPECT_TRUE(FakeCall(admission, "a").ticket.Reserve(1000).ok());
  FakeCall first(admission, "a");
  FakeCall second(admission, "b");
  EXPECT_TRUE(first.ticket.Reserve(40).ok());
  EXPECT_TRUE(absl::IsResourceExhausted(FakeCall(admission, "a").ticket.Reserve(21)));
  EXPECT_TRUE(second.ticket.Reserve(21).ok());
  EXPECT_TRUE(absl::IsResourceExhausted(second.ticket.Reserve(40)));
  EXPECT_TRUE(second.ticket.Reserve(39).ok());
  EXPECT_EQ(admission.load().bytes, 100);
}

TEST(Admission, ACallThatDiesInTheQueueNeverComputes) {
  Admission admission({.computing = 1});
  FakeCall computing(admission, "a");
  ASSERT_TRUE(computing.Enter().ok());
  FakeCall queued(admission, "b");
  auto entered = std::async(std::launch::async, [&] { return queued.Enter(); });
  AwaitQueued(admission, 1);
  queued.HangUp();
  EXPECT_TRUE(absl::IsCancelled(entered.get()));
  EXPECT_EQ(admission.queued(), 0);
}

TEST(Admission, AStalledClientHoldsNoTurnAndLosesItsPlaceToANewcomer) {
  Admission admission({.computing = 1, .calls = 2, .stall = Seconds(0)});
  std::latch is_delivering(1);
  auto frozen = std::async(std::launch::async, [&] {
    FakeCall call(admission, "frozen");
    EXPECT_TRUE(call.Enter().ok());
    call.ticket.BeginDelivery();
    is_delivering.count_down();
    call.is_dead.wait(false);
  });
  is_delivering.wait();
  FakeCall busy(admission, "busy");
  EXPECT_TRUE(busy.Enter().ok());
  FakeCall newcomer(admission, "new");
  EXPECT_TRUE(absl::IsResourceExhausted(newcomer.ticket.Reserve(1)));
  frozen.get();
  EXPECT_FALSE(busy.is_dead);
  EXPECT_TRUE(newcomer.ticket.Reserve(1).ok());
}

TEST(Admission, NoMoreCallsComputeThanAllowed) {
  Admission admission({.computing = 2});
  std::atomic<int> computing = 0;
  std::atomic<int> pieces = 0;
  const auto work = [&] {
    FakeCall call(admission, "a");
    ASSERT_TRUE(call.ticket.Reserve(1).ok());
    for (int i = 0; i < 50 && call.ticket.AwaitTurn().ok(); ++i, ++pieces) {
      EXPECT_LE(++computing, 2);
      std::this_thread::yield();
      --computing;
      call.ticket.BeginDelivery();
    }
  };
  std::vector<std::jthread> threads(16);
  for (std::jthread& thread : threads) thread = std::jthread(work);
  threads.clear();
  EXPECT_EQ(pieces, 16 * 50);
  EXPECT_EQ(admission.load().bytes, 0);
}

}  // namespace
}  // namespace khop
