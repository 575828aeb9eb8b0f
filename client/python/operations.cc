#include "client/python/operations.h"

namespace khop::python {

void BindOperations(nb::class_<Graph>& /*graph*/) {}

}  // namespace khop::python
