#include "client/python/stream.h"

#include <limits>

namespace khop::python {

Stream::Stream(const Graph& graph, const Inputs& inputs, const ArrayOptions& arrays,
               const Schedule& schedule, int64_t first_batch, int threads)
    : shared_(std::make_unique<Shared>()) {
  const std::shared_ptr<const Client>& client = graph.client();
  const ArrayMaker maker = ValueOf(ArrayMaker::Create(client->schema(), arrays));
  const LoaderOptions options{
      .plan = maker.plan(),
      .schedule = schedule,
      .epochs = std::numeric_limits<int64_t>::max() / std::max<int64_t>(1, inputs.seeds->size()),
      .first_batch = first_batch,
      .threads = threads,
      .finish = [maker](Batch& batch) {
        maker.Attach(batch);
        return absl::OkStatus();
      }};
  shared_->loader = ValueOf(Interruptibly([&](const std::stop_token& stop) {
    return Loader::Create(client, inputs.seeds, options, stop);
  }));
}

Stream::~Stream() { Close(); }

nb::dict Stream::Next() {
  Shared& shared = *shared_;
  absl::StatusOr<std::shared_ptr<Batch>> next = nullptr;
  AwaitInterruptibly([&](Seconds timeout) {
    const std::scoped_lock lock(shared.mutex);
    if (shared.loader == nullptr) return true;
    if (!shared.loader->AwaitNext(timeout)) return false;
    next = shared.loader->Next();
    return true;
  });
  const std::shared_ptr<Batch> batch = ValueOf(std::move(next));
  if (batch != nullptr) return lender_.Lend(*batch);
  PyErr_SetNone(PyExc_SystemExit);
  throw nb::python_error();
}

void Stream::Close() {
  if (shared_.is_inherited()) return;
  Shared& shared = *shared_;
  WithoutGil([&] {
    const std::scoped_lock lock(shared.mutex);
    shared.loader.reset();
  });
}

}  // namespace khop::python
