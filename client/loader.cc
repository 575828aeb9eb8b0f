#include "client/loader.h"

#include <algorithm>
#include <limits>

#include "client/batch_builder.h"
#include "client/cache_filler.h"

namespace khop {
namespace {

constexpr int kMaxThreads = 1024;
// A thread that waits for a server lends its core to another batch.
constexpr int kBatchesInFlightPerCore = 3;
// Finished batches to keep ready, beyond those being made.
constexpr size_t kSpareBatches = 2;

int64_t CountBatches(const SeedSource& seeds, const LoaderOptions& options) {
  const int64_t all = options.schedule.StepsPerEpoch(seeds.size()) * options.epochs;
  return options.max_batches > 0 ? std::min(all, options.max_batches) : all;
}

}  // namespace

class Loader::Worker {
 public:
  Worker(const Loader& loader, Caller caller)
      : loader_(loader),
        router_(loader.client_, std::move(caller), loader.cache_),
        builder_(router_, loader.options_.plan) {}

  Result Make(int64_t number) try {
    const LoaderOptions& options = loader_.options_;
    const int64_t steps = loader_.steps_per_epoch();
    std::shared_ptr<Batch> batch = loader_.pool_.Take();
    batch->id = {.seed = options.schedule.seed,
                 .epoch = options.repeat_first_epoch ? 0 : number / steps,
                 .step = number % steps};
    KHOP_RETURN_IF_ERROR(loader_.seeds_->Plant(options.schedule, router_, *batch));
    KHOP_RETURN_IF_ERROR(builder_.Grow(*batch));
    if (options.finish) KHOP_RETURN_IF_ERROR(options.finish(*batch));
    return batch;
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError(
        "a batch does not fit in memory; lower the batch size or the fanout");
  }

 private:
  const Loader& loader_;
  Router router_;
  BatchBuilder builder_;
};

absl::StatusOr<std::unique_ptr<Loader>> Loader::Create(std::shared_ptr<const Client> client,
                                                       std::shared_ptr<const SeedSource> seeds,
                                                       LoaderOptions options,
                                                       const std::stop_token& stop) {
  KHOP_RETURN_IF_ERROR(options.schedule.Validate());
  KHOP_RETURN_IF_ERROR(CheckPlan(client->schema(), options.plan, *seeds));
  if (options.threads < 0 || options.threads > kMaxThreads) {
    return Invalid("a loader takes from 0 to ", kMaxThreads, " threads, not ", options.threads);
  }
  const int64_t steps = std::max<int64_t>(1, options.schedule.StepsPerEpoch(seeds->size()));
  if (options.epochs < 0 || options.epochs > std::numeric_limits<int64_t>::max() / steps) {
    return Invalid("cannot load ", options.epochs, " epochs");
  }
  const int64_t batches = CountBatches(*seeds, options) - options.first_batch;
  if (options.first_batch < 0 || batches < 0) {
    return Invalid("the loader has no batch number ", options.first_batch);
  }
  KHOP_ASSIGN_OR_RETURN(auto cache, client->ShareCache([&](size_t max_bytes) {
    Router router(client, {.stop = stop});
    return FillCache(router, {*seeds, options.plan, options.schedule, batches}, max_bytes);
  }));
  return std::unique_ptr<Loader>(
      new Loader(std::move(client), std::move(cache), std::move(seeds), std::move(options)));
}

Loader::Loader(std::shared_ptr<const Client> client, std::shared_ptr<const RowCache> cache,
               std::shared_ptr<const SeedSource> seeds, LoaderOptions options)
    : client_(std::move(client)),
      cache_(std::move(cache)),
      seeds_(std::move(seeds)),
      options_(std::move(options)),
      total_(CountBatches(*seeds_, options_)),
      workers_(static_cast<size_t>(options_.threads) *
               (client_->has_remote_shards() ? kBatchesInFlightPerCore : 1)),
      pool_(workers_ + kSpareBatches + 1),
      cores_(options_.threads),
      delivered_(options_.first_batch) {
  if (workers_ == 0) own_worker_ = std::make_unique<Worker>(*this, Caller{});
  for (size_t i = 0; i < workers_; ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
  }
}

// All are told first, since one may hold the core that another needs in order to end.
Loader::~Loader() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

bool Loader::MayStartAnother() const {
  if (delivered_ + std::ssize(ahead_) == total_) return false;
  if (ahead_.empty()) return true;
  return largest_bytes_ > 0 && ahead_.size() < workers_ + kSpareBatches &&
         (ahead_.size() + 1) * largest_bytes_ <= options_.prefetch_bytes;
}

void Loader::Work(const std::stop_token& stop) {
  Worker worker(*this, {.stop = stop, .cores = &cores_});
  std::unique_lock lock(mutex_);
  while (room_.wait(lock, stop, [this] { return MayStartAnother(); }) && !stop.stop_requested()) {
    const int64_t number = delivered_ + std::ssize(ahead_);
    ahead_.emplace_back();
    if (MayStartAnother()) room_.notify_one();
    lock.unlock();
    cores_.acquire();
    Result result = worker.Make(number);
    cores_.release();
    lock.lock();
    if (result.ok()) largest_bytes_ = std::max(largest_bytes_, (*result)->CountBytes());
    ahead_[number - delivered_] = std::move(result);
    if (number == delivered_) ready_.notify_one();
  }
}

absl::StatusOr<std::shared_ptr<Batch>> Loader::Next() {
  const Stopwatch stopwatch(client_->counters().batch_wait_ns);
  std::unique_lock lock(mutex_);
  if (delivered_ == total_) return nullptr;
  if (own_worker_ != nullptr) ahead_.emplace_back(own_worker_->Make(delivered_));
  // Bounded, because each call that a worker makes has a deadline.
  ready_.wait(lock, [this] { return HasNext(); });
  Result result = std::move(ahead_.front()).value_or(nullptr);
  ahead_.pop_front();
  ++delivered_;
  lock.unlock();
  room_.notify_one();
  return result;
}

bool Loader::AwaitNext(Seconds timeout) {
  const Stopwatch stopwatch(client_->counters().batch_wait_ns);
  std::unique_lock lock(mutex_);
  return own_worker_ != nullptr || delivered_ == total_ ||
         ready_.wait_for(lock, timeout, [this] { return HasNext(); });
}

size_t Loader::buffered_bytes() const {
  const std::scoped_lock lock(mutex_);
  size_t bytes = 0;
  for (const std::optional<Result>& slot : ahead_) {
    if (slot && slot->ok()) bytes += (**slot)->CountBytes();
  }
  return bytes;
}

}  // namespace khop
