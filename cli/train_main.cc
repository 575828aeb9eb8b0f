#include <malloc.h>

#include <array>
#include <cstdlib>

#include "cli/command.h"

int main(int argc, char** argv) {
  // Each step frees and allocates the same large tensors. Kept, their pages fault only once.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  // LibTorch then asks for huge pages, which spare rows read at random their page-table walks.
  setenv("THP_MEM_ALLOC_ENABLE", "1", /*replace=*/0);
  constexpr auto kCommands = std::to_array<khop::Command>(
      {{"predict", khop::DefinePredict}, {"train", khop::DefineTrain}});
  return khop::RunCommandLine(argc, argv, kCommands);
}
