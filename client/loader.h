#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <semaphore>
#include <thread>
#include <vector>

#include "base/pool.h"
#include "client/batch.h"
#include "client/client.h"
#include "client/edge_seeds.h"
#include "client/seeds.h"
#include "sampler/schedule.h"

namespace khop {

struct LoaderOptions {
  Plan plan;
  Schedule schedule;
  int64_t epochs = 1;
  // Ends the loader earlier than its epochs would. 0 sets no limit.
  int64_t max_batches = 0;
  // Passes over this many of those batches, as a run that resumes does.
  int64_t first_batch = 0;
  // Every epoch has the batches of the first, as an evaluation should.
  bool repeat_first_epoch = false;
  // How many threads compute at a time. With 0, `Next` makes each batch itself.
  int threads = 1;
  // Bounds the batches made ahead, judged by the largest so far. One is always allowed.
  size_t prefetch_bytes = size_t{1} << 30;
  // Further work on each batch, by the thread that made it. May be empty.
  std::function<absl::Status(Batch&)> finish;
};

// Delivers a rank's batches in order, epoch after epoch, and makes the next ones meanwhile. No
// option but the plan and the schedule changes a batch. One thread at a time may call `Next`.
// Destruction interrupts any wait for a server.
class Loader {
 public:
  // The first loader of a client that reads remote columns fills the cache before it returns,
  // unless `stop` interrupts that.
  static absl::StatusOr<std::unique_ptr<Loader>> Create(std::shared_ptr<const Client> client,
                                                        std::shared_ptr<const SeedSource> seeds,
                                                        LoaderOptions options,
                                                        const std::stop_token& stop = {});
  template <std::derived_from<SeedSource> Kind>
  static absl::StatusOr<std::unique_ptr<Loader>> Create(std::shared_ptr<const Client> client,
                                                        Kind seeds, LoaderOptions options,
                                                        const std::stop_token& stop = {}) {
    return Create(std::move(client), std::make_shared<const Kind>(std::move(seeds)),
                  std::move(options), stop);
  }
  ~Loader();

  // The same on every rank.
  int64_t steps_per_epoch() const { return options_.schedule.StepsPerEpoch(seeds_->size()); }

  // Null after the last epoch. A batch is the caller's until released, also to modify and past the
  // loader's end; then its memory is used again.
  absl::StatusOr<std::shared_ptr<Batch>> Next();
  // Whether `Next` would now return without waiting for another thread.
  bool AwaitNext(Seconds timeout);

  // The bytes of the finished batches that `Next` has yet to return.
  size_t buffered_bytes() const;

 private:
  class Worker;
  using Result = absl::StatusOr<std::shared_ptr<Batch>>;

  Loader(std::shared_ptr<const Client> client, std::shared_ptr<const RowCache> cache,
         std::shared_ptr<const SeedSource> seeds, LoaderOptions options);

  void Work(const std::stop_token& stop);
  bool MayStartAnother() const;
  bool HasNext() const { return !ahead_.empty() && ahead_.front().has_value(); }

  const std::shared_ptr<const Client> client_;
  const std::shared_ptr<const RowCache> cache_;
  const std::shared_ptr<const SeedSource> seeds_;
  const LoaderOptions options_;
  const int64_t total_;
  const size_t workers_;
  const Pool<Batch> pool_;
  std::counting_semaphore<> cores_;
  std::unique_ptr<Worker> own_worker_;

  mutable std::mutex mutex_;
  std::condition_variable_any room_;
  std::condition_variable ready_;
  // Guarded by `mutex_`: the batches from number `delivered_` on that have been started.
  std::deque<std::optional<Result>> ahead_;
  int64_t delivered_;
  size_t largest_bytes_ = 0;

  // Last, so that they end before anything that they use.
  std::vector<std::jthread> threads_;
};

}  // namespace khop
