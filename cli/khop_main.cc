#include <array>

#include "cli/command.h"

int main(int argc, char** argv) {
  constexpr auto kCommands = std::to_array<khop::Command>({
      {"aggregate", khop::DefineAggregate},
      {"bench", khop::DefineBench},
      {"credentials", khop::DefineCredentials},
      {"info", khop::DefineInfo},
      {"run", khop::DefineRun},
      {"sample", khop::DefineSample},
      {"serve", khop::DefineServe},
      {"stats", khop::DefineStats},
      {"tracker", khop::DefineTracker},
      {"walk", khop::DefineWalk},
  });
  return khop::RunCommandLine(argc, argv, kCommands);
}
