#include "trainer/engine.h"

#include <ATen/DeviceAccelerator.h>
#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <torch/cuda.h>

#include <cstring>

#include "base/resources.h"
#include "trainer/guard.h"

namespace khop {
namespace {

// These let tests reach the GPU's operators, and true bfloat16 products, on any CPU.
constexpr const char* kPortableVariable = "KHOP_PORTABLE_OPERATORS";
constexpr const char* kNativeVariable = "KHOP_NATIVE_BFLOAT16";

absl::StatusOr<at::Device> ChooseDevice(const DeviceOptions& options, const Ranks& ranks) {
  KHOP_RETURN_IF_ERROR(options.CheckBuild());
  if (options.kind == DeviceKind::kCpu) return at::Device(at::kCPU);
  const int gpus = static_cast<uint8_t>(torch::cuda::device_count());
  if (gpus == 0 && !options.asks_for_gpu()) return at::Device(at::kCPU);
  if (gpus == 0) {
    return Refused(options.gpu_flag(),
                   ": no GPU is available; check the driver and CUDA_VISIBLE_DEVICES, or use ",
                   "--device cpu");
  }
  if (!options.ids.empty() && ranks.local_rank >= options.ids.size()) {
    return Refused("--device-ids names no GPU for local rank ", ranks.local_rank);
  }
  // Slurm's --gpus-per-task shows each task only its own.
  const bool sees_only_its_own = gpus == 1 && std::getenv("SLURM_GPUS_PER_TASK") != nullptr;
  const int by_rank = sees_only_its_own ? 0 : ranks.local_rank;
  const int index = options.ids.empty() ? by_rank : options.ids[ranks.local_rank];
  if (index >= gpus) {
    return Refused("local rank ", ranks.local_rank, " needs GPU ", index, ", and sees ", gpus,
                   " GPU(s); start one rank for each, or use --device cpu");
  }
  return at::Device(at::kCUDA, static_cast<c10::DeviceIndex>(index));
}

size_t RoomForTable(at::Device device, const DeviceOptions& options) {
  if (options.gpu_cache_bytes != DeviceOptions::kAutomatic) return options.gpu_cache_bytes;
  return device.is_cpu() ? 0 : at::accelerator::getMemoryInfo(device.index()).first / 4;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> Engine::Create(const DeviceOptions& options,
                                                       const Ranks& ranks) {
  return Guard("opening the device", [&]() -> absl::StatusOr<std::unique_ptr<Engine>> {
    KHOP_ASSIGN_OR_RETURN(const at::Device device, ChooseDevice(options, ranks));
    const int share = ranks.own_cores > 0 ? std::min(ranks.own_cores, AvailableCores())
                                          : std::max(1, AvailableCores() / ranks.local_world_size);
    return std::unique_ptr<Engine>(
        new Engine(device, options, options.threads > 0 ? options.threads : share));
  });
}

Engine::Engine(at::Device device, const DeviceOptions& options, int threads)
    : device_(device),
      current_device_(device),
      is_fused_(device.is_cpu() && std::getenv(kPortableVariable) == nullptr),
      // On the CPU a batch takes far less time to load than to learn from.
      loader_threads_(device.is_cpu() ? (threads + 3) / 4 : threads),
      table_bytes_(is_fused_ ? 0 : RoomForTable(device, options)) {
  at::set_num_threads(device.is_cpu() ? threads : 1);
  Arithmetic arithmetic = Arithmetic::kFloat32;
  if (options.precision == Precision::kBFloat16) {
    const bool is_native = !is_fused_ || __builtin_cpu_supports("avx512bf16") ||
                           std::getenv(kNativeVariable) != nullptr;
    arithmetic = is_native ? Arithmetic::kBFloat16 : Arithmetic::kEmulatedBFloat16;
  }
  operators_ = is_fused_ ? NewFusedOperators(arithmetic) : NewPortableOperators(arithmetic);
  if (!device.is_cpu()) {
    upload_stream_ = c10::impl::VirtualGuardImpl(device.type()).getStreamFromGlobalPool(device);
  }
}

std::string Engine::Remark() const {
  if (!device_.is_cpu()) return absl::StrCat("computing on ", device_.str());
  if (operators_->arithmetic() != Arithmetic::kEmulatedBFloat16) return "";
  return "this CPU has no bfloat16 instructions, so --precision bf16 rounds alike but is slower "
         "than fp32";
}

at::Tensor Engine::Upload(const at::Tensor& values) const {
  if (!upload_stream_) return values;
  const c10::StreamGuard stream(*upload_stream_);
  const at::Tensor pinned = at::empty(values.sizes(), values.options().pinned_memory(true));
  if (values.numel() > 0) std::memcpy(pinned.data_ptr(), values.const_data_ptr(), values.nbytes());
  // Blocking waits for this stream alone.
  return pinned.to(device_);
}

void Engine::Synchronize() const {
  if (upload_stream_) c10::impl::VirtualGuardImpl(device_.type()).getStream(device_).synchronize();
}

}  // namespace khop
