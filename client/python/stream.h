#pragma once

#include <memory>
#include <mutex>

#include "client/loader.h"
#include "client/python/inputs.h"

namespace khop::python {

// A loader for Python, which goes on from epoch to epoch until it is closed or destroyed.
class Stream {
 public:
  Stream(const Graph& graph, const Inputs& inputs, const ArrayOptions& arrays,
         const Schedule& schedule, int64_t first_batch, int threads);
  ~Stream();

  // As `Lender` gives it. Once closed, it raises SystemExit, which ends a daemon thread quietly.
  nb::dict Next();
  // Ends its threads. Another thread may be in `Next`.
  void Close();

 private:
  struct Shared {
    std::mutex mutex;
    std::unique_ptr<Loader> loader;
  };

  ProcessLocal<Shared> shared_;
  Lender lender_;
};

}  // namespace khop::python
