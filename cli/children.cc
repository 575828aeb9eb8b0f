#include "cli/children.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <ranges>

#include "cli/command.h"

namespace khop {
namespace {

[[noreturn]] void BecomeChild(const Children::Launch& launch, pid_t parent, int output) {
  // The kernel ends this process when its parent ends, unless that has happened already.
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) _exit(1);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (output >= 0) dup2(output, STDOUT_FILENO);
  for (const auto& [name, value] : launch.variables) setenv(name.c_str(), value.c_str(), 1);
  std::vector<std::string> words = {SiblingExecutable("khop")};
  words.insert(words.end(), launch.arguments.begin(), launch.arguments.end());
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  execv(argv.front(), argv.data());
  Tell(SystemError(LastError(), "cannot run ", words.front()).message());
  _exit(1);
}

std::string DescribeEnd(int status) {
  return WIFSIGNALED(status) ? absl::StrCat("was ended by SIG", sigabbrev_np(WTERMSIG(status)))
                             : absl::StrCat("exited with status ", WEXITSTATUS(status));
}

}  // namespace

void Children::StopJobs() {
  const auto tell_jobs = [&](int signal) {
    for (const Child& child : running_) {
      if (child.is_job) kill(child.pid, signal);
    }
  };
  const auto has_ended = [](const Child& child) {
    return child.is_job && waitpid(child.pid, nullptr, WNOHANG) != 0;
  };
  tell_jobs(SIGTERM);
  // Time for a step and a checkpoint, within the 30 s that most schedulers grant this process.
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(20);
  while (std::ranges::any_of(running_, &Child::is_job) && Clock::now() < deadline) {
    const bool is_impatient = signals_.Await(Seconds(0.1)) == SIGINT;
    std::erase_if(running_, has_ended);
    if (is_impatient) break;
  }
  tell_jobs(SIGKILL);
}

Children::~Children() {
  StopJobs();
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(5);
  for (const Child& child : std::views::reverse(running_)) {
    kill(child.pid, SIGTERM);
    while (waitpid(child.pid, nullptr, WNOHANG) == 0) {
      if (Clock::now() > deadline) kill(child.pid, SIGKILL);
      signals_.Await(Seconds(0.1));
    }
  }
}

absl::Status Children::Start(Launch launch, int output) {
  launch.variables.insert(exported_.begin(), exported_.end());
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid < 0) return SystemError(LastError(), "cannot start ", launch.name);
  if (pid == 0) BecomeChild(launch, parent, output);
  running_.push_back({launch.name, pid, /*is_job=*/output < 0, launch.is_needed});
  return absl::OkStatus();
}

absl::Status Children::StartJob(const Launch& launch) { return Start(launch, -1); }

absl::StatusOr<std::string> Children::StartService(const Launch& launch, Seconds timeout) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError(LastError(), "cannot open a pipe");
  const Descriptor reader(ends[0]);
  const Descriptor writer(ends[1]);
  KHOP_RETURN_IF_ERROR(Start(launch, writer.get()));
  const Clock::time_point start = Clock::now();
  std::string line;
  while (!line.ends_with('\n')) {
    pollfd readable{.fd = reader.get(), .events = POLLIN};
    char next = 0;
    if (poll(&readable, 1, /*timeout=*/50) > 0 && read(reader.get(), &next, 1) == 1) line += next;
    KHOP_RETURN_IF_ERROR(Watch(Seconds(0)));
    if (Clock::now() - start > timeout) {
      return TimedOut(launch.name, " did not start within ", timeout.count(),
                      " s; raise --timeout");
    }
  }
  line.pop_back();
  return line;
}

absl::Status Children::Watch(Seconds timeout) {
  if (signals_.AwaitStop(timeout)) return absl::CancelledError("interrupted");
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    const auto found = std::ranges::find(running_, pid, &Child::pid);
    if (found == running_.end()) continue;
    const Child child = std::move(*found);
    running_.erase(found);
    if (child.is_job && status == 0) continue;
    const bool can_be_missed = child.is_needed
                                   ? std::ranges::contains(running_, child.name, &Child::name)
                                   : std::ranges::any_of(running_, &Child::is_job);
    if (can_be_missed) {
      Tell(absl::StrCat(child.name, " ", DescribeEnd(status), "; the run carries on"));
      continue;
    }
    return Refused(child.name, " ", DescribeEnd(status), ", so the run was stopped");
  }
  return absl::OkStatus();
}

absl::Status Children::AwaitJobs() {
  while (std::ranges::any_of(running_, &Child::is_job)) KHOP_RETURN_IF_ERROR(Watch(Seconds(1)));
  return absl::OkStatus();
}

}  // namespace khop
