#include "trainer/models/parameters.h"

#include <ATen/ATen.h>
#include <torch/csrc/jit/serialization/export.h>
#include <torch/csrc/jit/serialization/pickle.h>
#include <torch/csrc/jit/serialization/pickler.h>

#include <cmath>

#include "base/random.h"

namespace khop {

at::Tensor Parameters::Add(std::string name, const at::Tensor& values, bool is_trained) {
  names_.push_back(std::move(name));
  all_.push_back(values.to(device_).requires_grad_(is_trained));
  if (is_trained) trained_.push_back(all_.back());
  return all_.back();
}

at::Tensor Parameters::AddRandom(std::string name, at::IntArrayRef size, double bound,
                                 uint64_t key) {
  const at::Tensor values = at::empty(size);
  RandomStream random(key);
  for (float& value : std::span(values.data_ptr<float>(), values.numel())) {
    value = static_cast<float>((2 * random.Unit() - 1) * bound);
  }
  return Add(std::move(name), values, true);
}

at::Tensor Parameters::AddConstant(std::string name, int64_t size, float value) {
  return Add(std::move(name), at::full(size, value), true);
}

at::Tensor Parameters::AddStatistic(std::string name, int64_t size, float value) {
  return Add(std::move(name), at::full(size, value), false);
}

std::vector<float> Parameters::Values() const {
  const at::NoGradGuard no_gradient;
  return ToVector(at::flatten_dense_tensors(all_));
}

absl::Status Parameters::SetValues(std::span<const float> values) {
  return CopyFromVector(values, all_);
}

// As `pickle_save` writes it, less the type tags that `torch.load` refuses by default.
std::string Parameters::ToTorchFile() const {
  c10::Dict<std::string, at::Tensor> state;
  for (size_t i = 0; i < all_.size(); ++i) state.insert(names_[i], all_[i].detach().cpu());
  std::string pickle;
  torch::jit::Pickler pickler([&](const char* data, size_t size) { pickle.append(data, size); },
                              nullptr, nullptr, nullptr, nullptr, /*tag_aggregates=*/false);
  pickler.protocol();
  pickler.pushIValue(state);
  pickler.stop();
  std::string file;
  caffe2::serialize::PyTorchStreamWriter writer([&](const void* data, size_t size) {
    file.append(static_cast<const char*>(data), size);
    return size;
  });
  torch::jit::writeArchiveAndTensors("data", pickle.data(), pickle.size(), pickler.tensorData(),
                                     writer);
  writer.writeEndOfFile();
  return file;
}

absl::Status Parameters::ReadTorchFile(std::string_view file) {
  const at::NoGradGuard no_gradient;
  const auto state = torch::jit::pickle_load({file.begin(), file.end()}).toGenericDict();
  for (size_t i = 0; i < all_.size(); ++i) {
    if (!state.contains(names_[i]) || state.at(names_[i]).toTensor().sizes() != all_[i].sizes()) {
      return Damaged("it lacks ", names_[i], " of the size ", c10::str(all_[i].sizes()));
    }
    all_[i].copy_(state.at(names_[i]).toTensor());
  }
  return absl::OkStatus();
}

double GlorotBound(int64_t inputs, int64_t outputs) {
  return std::sqrt(6.0 / static_cast<double>(inputs + outputs));
}

double LinearBound(int64_t inputs) { return 1 / std::sqrt(static_cast<double>(inputs)); }

std::vector<float> ToVector(const at::Tensor& tensor) {
  const at::Tensor dense = tensor.cpu().contiguous();
  return {dense.const_data_ptr<float>(), dense.const_data_ptr<float>() + dense.numel()};
}

absl::Status CopyFromVector(std::span<const float> values, at::TensorList tensors) {
  const at::NoGradGuard no_gradient;
  size_t size = 0;
  for (const at::Tensor& tensor : tensors) size += tensor.numel();
  if (size != values.size()) return Damaged("the model has ", size, " values, not ", values.size());
  const at::Tensor flat = at::tensor(at::ArrayRef(values.data(), values.size()));
  const std::vector<at::Tensor> parts = at::unflatten_dense_tensors(flat, tensors);
  for (size_t i = 0; i < parts.size(); ++i) tensors[i].copy_(parts[i]);
  return absl::OkStatus();
}

}  // namespace khop
