#include "trainer/ddp/pulse.h"

#include <algorithm>
#include <thread>

#include "trainer/guard.h"

namespace khop {
namespace {

constexpr Seconds kInterval{1};

absl::Status Beat(c10d::Store& store, int rank, std::span<std::atomic<int64_t>> counts,
                  const std::stop_token& stop) {
  std::vector<std::string> keys(counts.size());
  for (size_t each = 0; each < counts.size(); ++each) keys[each] = absl::StrCat("pulse/", each);
  // Reading a key that is not there yet would wait for it.
  for (const std::string& key : keys) store.add(key, 0);
  do {
    store.add(keys[rank], 1);
    for (size_t each = 0; const std::vector<uint8_t>& text : store.multiGet(keys)) {
      counts[each++] = std::stoll(std::string(text.begin(), text.end()));
    }
  } while (SleepFor(kInterval, stop));
  return absl::OkStatus();
}

}  // namespace

Pulse::Pulse(const c10::intrusive_ptr<c10d::Store>& store, const Ranks& ranks)
    : rank_(ranks.rank),
      counts_(std::make_shared<std::vector<std::atomic<int64_t>>>(ranks.world_size)) {
  std::promise<void> ended;
  ended_ = ended.get_future();
  std::thread([store, rank = rank_, counts = counts_, stop = stop_.get_token(),
               ended = std::move(ended)]() mutable {
    // A store that fails shows as this rank's own silence.
    do {
      Guard("the store", [&] { return Beat(*store, rank, *counts, stop); }).IgnoreError();
    } while (SleepFor(kInterval, stop));
    ended.set_value_at_thread_exit();
  }).detach();
}

Pulse::~Pulse() {
  stop_.request_stop();
  ended_.wait_for(kInterval);
}

Seconds Pulse::Watch::Pass(Seconds time) {
  const auto& counts = *pulse_.counts_;
  counts_.resize(counts.size(), -1);
  silences_.resize(counts.size());
  for (size_t rank = 0; rank < counts.size(); ++rank) {
    const int64_t count = counts[rank];
    silences_[rank] =
        std::exchange(counts_[rank], count) == count ? silences_[rank] + time : Seconds(0);
  }
  return std::ranges::max(silences_);
}

std::optional<int> Pulse::Watch::Suspect() const {
  const auto longest = std::ranges::max_element(silences_);
  // This rank's own count comes through the store too.
  if (*longest - silences_[pulse_.rank_] < 1.5 * kInterval) return std::nullopt;
  return longest - silences_.begin();
}

}  // namespace khop
