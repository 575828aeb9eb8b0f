#include "trainer/ddp/nccl.h"

#if KHOP_WITH_CUDA
#include <ATen/ops/zeros.h>
#include <c10/core/DeviceGuard.h>

#include <cstdlib>
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

namespace khop {

c10::intrusive_ptr<c10d::Backend> NewNcclBackend(const c10::intrusive_ptr<c10d::Store>& store,
                                                 const Ranks& ranks,
                                                 std::chrono::milliseconds timeout,
                                                 c10::Device device) {
  // A failure then throws in the thread that waits, where c10d's watchdog would abort the process
  // before it could save a checkpoint.
  setenv("TORCH_NCCL_BLOCKING_WAIT", "1", /*replace=*/0);
  const auto options = c10d::ProcessGroupNCCL::Options::create();
  options->timeout = timeout;
  auto backend =
      c10::make_intrusive<c10d::ProcessGroupNCCL>(store, ranks.rank, ranks.world_size, options);
  // The first collective connects the ranks, and no timeout covers that. The caller's deadline
  // does.
  const c10::DeviceGuard current(device);
  std::vector<at::Tensor> nothing = {at::zeros(1, device)};
  backend->allreduce(nothing)->wait();
  return backend;
}

}  // namespace khop
#endif
