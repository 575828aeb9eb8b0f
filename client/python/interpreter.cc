#include "client/python/interpreter.h"

#include <cxxabi.h>

#include "absl/strings/str_replace.h"

namespace khop::python {
namespace {

PyObject* ExceptionFor(absl::StatusCode code, PyObject* missing) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
      return PyExc_ValueError;
    case absl::StatusCode::kNotFound:
      return missing;
    case absl::StatusCode::kDeadlineExceeded:
      return PyExc_TimeoutError;
    case absl::StatusCode::kUnavailable:
      return PyExc_ConnectionError;
    case absl::StatusCode::kResourceExhausted:
      return PyExc_MemoryError;
    case absl::StatusCode::kPermissionDenied:
    case absl::StatusCode::kUnauthenticated:
      return PyExc_PermissionError;
    case absl::StatusCode::kDataLoss:
      return PyExc_OSError;
    default:
      return PyExc_RuntimeError;
  }
}

}  // namespace

void Check(const absl::Status& status, PyObject* missing) {
  if (status.ok()) return;
  const std::string message =
      absl::StrReplaceAll(status.message(), {{"raise --timeout", "raise `timeout`"},
                                             {"`in-degree`", "`in_degree`"},
                                             {"`top-k`", "`top_k`"},
                                             {"check --tracker", "check the tracker"},
                                             {"with --credentials", "with `credentials`"}});
  PyErr_Format(ExceptionFor(status.code(), missing), "%s", message.c_str());
  throw nb::python_error();
}

// An interpreter that is ending unwinds a daemon thread that asks for the GIL, which would abort
// the process. Python 3.14 parks such a thread, as this does.
Unlocked::~Unlocked() {
  try {
    PyEval_RestoreThread(state_);
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

}  // namespace khop::python
