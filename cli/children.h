#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "cli/signals.h"

namespace khop {

// khop processes that cannot outlive this one, even if it is killed. Use it from the main thread,
// and start them before any other thread exists.
class Children {
 public:
  struct Launch {
    // What messages call it. Services of one name stand in for each other.
    std::string name;
    std::vector<std::string> arguments;
    std::map<std::string, std::string> variables;
    // Whether the jobs fail without it.
    bool is_needed = true;
  };

  Children() = default;
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;
  // Stops them, the latest first.
  ~Children();

  // Sets a variable for all that start from now on. Secrets go this way, since any user can read a
  // command line.
  void Export(const std::string& name, const std::string& value) { exported_[name] = value; }

  // Starts one that is meant to finish.
  absl::Status StartJob(const Launch& launch);
  // Starts one that is meant to keep running, and returns the line that it prints once ready.
  absl::StatusOr<std::string> StartService(const Launch& launch, Seconds timeout);

  // Fails as soon as a job fails, the last needed service of a name ends, or this process is told
  // to stop.
  absl::Status AwaitJobs();

 private:
  struct Child {
    std::string name;
    pid_t pid;
    bool is_job;
    bool is_needed;
  };

  absl::Status Start(Launch launch, int output);
  // Asks first, and insists after a while or at a second Ctrl-C.
  void StopJobs();
  // Takes note of signals and of children that ended, for at most `timeout`.
  absl::Status Watch(Seconds timeout);

  Signals signals_;
  std::map<std::string, std::string> exported_;
  std::vector<Child> running_;
};

}  // namespace khop
