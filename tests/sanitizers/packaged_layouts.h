#pragma once

// Comes first in every file of a sanitized build. The headers of Abseil, Protobuf and gRPC add
// members and poison memory when they detect a sanitizer, and the packaged libraries do neither.
#include <absl/base/config.h>

#undef ABSL_HAVE_ADDRESS_SANITIZER
#undef ABSL_HAVE_LEAK_SANITIZER
#undef ABSL_HAVE_THREAD_SANITIZER
#define GRPC_ASAN_SUPPRESSED
#define GRPC_TSAN_SUPPRESSED
