// libFuzzer's hooks. KHOP_FUZZ_TARGET names the target, and the last argument is its corpus.
#include <algorithm>
#include <cstdlib>

#include "absl/log/globals.h"
#include "base/files.h"
#include "tests/fuzz/target.h"

namespace khop::fuzz {
namespace {

const Target* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::string_view name = absl::NullSafeStringView(std::getenv("KHOP_FUZZ_TARGET"));
  const auto found = std::ranges::find(kTargets, name, &Target::name);
  if (found == kTargets.end()) throw std::invalid_argument("KHOP_FUZZ_TARGET names no target");
  chosen = *found;
  // Protobuf logs each string that is not UTF-8.
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  const Path corpus = (*argv)[*argc - 1];
  if (!std::filesystem::is_directory(corpus)) return 0;
  for (int number = 0; const std::string& seed : chosen->seeds()) {
    RequireOk(WriteFile(corpus / absl::StrCat("seed-", number++), seed));
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::Status verdict = chosen->run({reinterpret_cast<const char*>(data), size});
  Require(verdict.ok() || !verdict.message().empty(), "a refusal says why");
  return 0;
}

}  // namespace khop::fuzz
