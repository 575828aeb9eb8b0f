#include "client/python/lending.h"

#include <nanobind/stl/vector.h>

#include <array>

namespace khop::python {
namespace {

nb::dlpack::dtype NumpyType(const Array& array) {
  const Dtype type = array.type;
  using Code = nb::dlpack::dtype_code;
  Code code = type == Dtype::kBFloat16 ? Code::UInt : Code::Float;
  if (type == Dtype::kInt64 && !array.holds_doubles) code = Code::Int;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * SizeOf(type)), 1};
}

}  // namespace

NumpyArray ToNumpy(const Array& array, std::shared_ptr<Buffer<std::byte>> keeper) {
  using Keeper = std::shared_ptr<Buffer<std::byte>>;
  keeper->swap(*array.bytes);
  void* const data = keeper->data();
  const nb::capsule owner(new Keeper(std::move(keeper)),
                          [](void* kept) noexcept { delete static_cast<Keeper*>(kept); });
  const std::array<size_t, 2> shape{static_cast<size_t>(array.rows),
                                    static_cast<size_t>(array.width.value_or(0))};
  return {data, array.width ? 2U : 1U, shape.data(), owner, nullptr, NumpyType(array)};
}

NumpyArray Lender::Lend(const Array& array) {
  // A loop holds one batch while it asks for the next.
  constexpr size_t kSpare = 2;
  if (place_ == pools_.size()) pools_.emplace_back(kSpare);
  return ToNumpy(array, pools_[place_++].Take());
}

nb::dict Lender::Lend(const std::vector<Array>& arrays) {
  nb::dict by_name;
  for (const Array& array : arrays) {
    by_name[nb::str(array.name.data(), array.name.size())] = Lend(array);
  }
  return by_name;
}

nb::list Lender::Lend(const std::vector<ArraySet>& sets) {
  nb::list list;
  for (const ArraySet& set : sets) list.append(nb::make_tuple(Lend(set.arrays), set.counts));
  return list;
}

nb::dict Lender::Lend(Batch& batch) {
  const auto& made = batch.Attached<BatchArrays>();
  place_ = 0;
  nb::dict lent;
  lent["vertices"] = Lend(made.vertices);
  lent["edges"] = Lend(made.edges);
  lent["seeds"] = Lend(made.seeds);
  lent["global_size"] = batch.global_size;
  return lent;
}

}  // namespace khop::python
