#include <malloc.h>

#include <array>

#include "cli/command.h"

int main(int argc, char** argv) {
  // Each step frees and allocates the same large tensors. Kept, their pages fault only once.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  constexpr auto kCommands = std::to_array<khop::Command>(
      {{"predict", khop::DefinePredict}, {"train", khop::DefineTrain}});
  return khop::RunCommandLine(argc, argv, kCommands);
}
