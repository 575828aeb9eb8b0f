#pragma once

#include <nanobind/ndarray.h>

#include <memory>
#include <vector>

#include "base/pool.h"
#include "client/arrays.h"
#include "client/python/interpreter.h"

// Hands arrays to NumPy without a copy. All of it needs the GIL.
namespace khop::python {

using NumpyArray = nb::ndarray<nb::numpy>;

// The values move into `keeper`, which the result holds. NumPy has no bfloat16, so those come as
// uint16.
NumpyArray ToNumpy(const Array& array, std::shared_ptr<Buffer<std::byte>> keeper =
                                           std::make_shared<Buffer<std::byte>>());

// Each array has an owner of its own, so that keeping a batch's labels does not keep its features.
// What Python lets go of takes that array's place in a later batch.
class Lender {
 public:
  // Has `vertices` and `edges`, each a list of (arrays by name, counts), the arrays of the
  // `seeds` by name, and `global_size`.
  nb::dict Lend(Batch& batch);

 private:
  NumpyArray Lend(const Array& array);
  nb::dict Lend(const std::vector<Array>& arrays);
  nb::list Lend(const std::vector<ArraySet>& sets);

  // By an array's place in a batch.
  std::vector<Pool<Buffer<std::byte>>> pools_;
  size_t place_ = 0;
};

}  // namespace khop::python
