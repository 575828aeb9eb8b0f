#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/Stream.h>

#include <memory>
#include <optional>
#include <string>

#include "trainer/operators/operators.h"
#include "trainer/options.h"
#include "trainer/ranks.h"

namespace khop {

// This process's device, with the operators and the threads that suit it. Create one, on the thread
// that computes.
class Engine {
 public:
  static absl::StatusOr<std::unique_ptr<Engine>> Create(const DeviceOptions& options,
                                                        const Ranks& ranks);

  at::Device device() const { return device_; }
  const Operators& operators() const { return *operators_; }
  // Whether the operators can read the host's memory where it lies.
  bool is_fused() const { return is_fused_; }
  int loader_threads() const { return loader_threads_; }
  // The room for a table of all features on the device.
  size_t table_bytes() const { return table_bytes_; }
  // What the user may not expect of it, or nothing.
  std::string Remark() const;

  // The values on the device, which on the CPU are the same tensor. Any thread may call it. A copy
  // goes through pinned memory on a stream of its own, and so overlaps the computing. Keep the
  // result until the device has finished with it.
  at::Tensor Upload(const at::Tensor& values) const;
  // Waits until the device has finished what this thread asked of it.
  void Synchronize() const;

 private:
  Engine(at::Device device, const DeviceOptions& options, int threads);

  at::Device device_;
  c10::DeviceGuard current_device_;
  std::optional<c10::Stream> upload_stream_;
  bool is_fused_;
  int loader_threads_;
  size_t table_bytes_;
  std::unique_ptr<Operators> operators_;
};

}  // namespace khop
