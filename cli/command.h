#pragma once

#include <CLI/App.hpp>
#include <functional>
#include <span>
#include <string_view>

#include "base/files.h"
#include "base/status.h"

namespace khop {

using Action = std::function<absl::Status()>;

struct Command {
  std::string_view name;
  // Adds the command's flags, and returns what to do once they are parsed.
  Action (*define)(CLI::App& command);
};

// Runs the command that `argv` names, and returns the exit status. A command that is not among
// `own` needs Arrow or LibTorch, and is handed over to the executable that links it.
int RunCommandLine(int argc, char** argv, std::span<const Command> own);

// An executable that lies beside this one.
Path SiblingExecutable(std::string_view name);

// One line on standard error, in one write, so that those of several processes do not mix.
void Tell(std::string_view message);

// Text on standard output, at once.
void Print(std::string_view text);

// Reports a wrong call, which exits with 2. For use while flags are parsed.
void RejectUnlessOk(const absl::Status& status);

Action DefineAggregate(CLI::App& command);
Action DefineBench(CLI::App& command);
Action DefineCredentials(CLI::App& command);
Action DefineGenerate(CLI::App& command);
Action DefineImport(CLI::App& command);
Action DefineInfo(CLI::App& command);
Action DefinePredict(CLI::App& command);
Action DefineRun(CLI::App& command);
Action DefineSample(CLI::App& command);
Action DefineServe(CLI::App& command);
Action DefineStats(CLI::App& command);
Action DefineTracker(CLI::App& command);
Action DefineTrain(CLI::App& command);
Action DefineWalk(CLI::App& command);

}  // namespace khop
