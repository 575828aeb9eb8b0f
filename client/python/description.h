#pragma once

#include "client/python/interpreter.h"
#include "graph/schema.h"

namespace khop::python {

// What khop/schema.py reads: the fingerprint, the times' form, and lists of `types` and
// `relations`.
nb::dict Describe(const Schema& schema);

}  // namespace khop::python
