#include "trainer/ranks.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <limits>

#include "absl/strings/numbers.h"
#include "trainer/slurm.h"

namespace khop {
namespace {

constexpr int kMaxRanks = 1 << 16;

std::string_view Variable(const char* name) { return absl::NullSafeStringView(std::getenv(name)); }

absl::Status ReadNumber(const char* name, int low, int high, int& value) {
  const std::string_view text = Variable(name);
  if (text.empty() || (absl::SimpleAtoi(text, &value) && low <= value && value <= high)) {
    return absl::OkStatus();
  }
  return Invalid("the variable ", name, " is '", text, "' and should be a number from ", low,
                 " to ", high);
}

absl::Status ReadTorchrun(Ranks& ranks) {
  constexpr int kTorchDefaultPort = 29500;
  ranks.master.port = kTorchDefaultPort;
  ranks.launcher_hosts_store = Variable("TORCHELASTIC_USE_AGENT_STORE") == "True";
  KHOP_RETURN_IF_ERROR(ReadNumber("WORLD_SIZE", 1, kMaxRanks, ranks.world_size));
  KHOP_RETURN_IF_ERROR(ReadNumber("RANK", 0, ranks.world_size - 1, ranks.rank));
  KHOP_RETURN_IF_ERROR(ReadNumber("LOCAL_RANK", 0, ranks.rank, ranks.local_rank));
  return ReadNumber("LOCAL_WORLD_SIZE", 1, ranks.world_size, ranks.local_world_size);
}

bool HasTerminal() {
  return Descriptor(open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK)).get() >= 0;
}

// A batch script and an interactive shell have Slurm's variables too, and no peers.
bool IsSrunTask() {
  const std::string_view step = Variable("SLURM_STEP_ID");
  if (step.empty() || IsReservedStep(step)) return false;
  // What is submitted from an `srun --pty` shell inherits this variable, but not the terminal.
  if (Variable("SLURM_PTY_PORT").empty() || !HasTerminal()) return true;
  // Then `srun --pty` started this very process, and no shell.
  return Variable("SLURM_TASK_PID") == absl::StrCat(getpid());
}

absl::Status ReadSlurm(Ranks& ranks) {
  constexpr int kAny = std::numeric_limits<int>::max();
  for (const char* name :
       {"SLURM_JOB_ID", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_NODEID", "SLURM_LOCALID"}) {
    if (!Variable(name).empty()) continue;
    return Invalid("the variable SLURM_STEP_ID is set and ", name,
                   " is not; start khop with srun, or set RANK and WORLD_SIZE");
  }
  int job = 0;
  int step = 0;
  int node = 0;
  KHOP_RETURN_IF_ERROR(ReadNumber("SLURM_JOB_ID", 0, kAny, job));
  KHOP_RETURN_IF_ERROR(ReadNumber("SLURM_STEP_ID", 0, kAny, step));
  KHOP_RETURN_IF_ERROR(ReadNumber("SLURM_STEP_NUM_TASKS", 1, kMaxRanks, ranks.world_size));
  KHOP_RETURN_IF_ERROR(ReadNumber("SLURM_PROCID", 0, ranks.world_size - 1, ranks.rank));
  KHOP_RETURN_IF_ERROR(ReadNumber("SLURM_NODEID", 0, ranks.world_size - 1, node));
  const std::string_view counts = Variable("SLURM_STEP_TASKS_PER_NODE");
  ranks.local_world_size = TasksOnNode(counts, node).value_or(0);
  if (ranks.local_world_size < 1 || ranks.local_world_size > ranks.world_size) {
    return Invalid("the variable SLURM_STEP_TASKS_PER_NODE is '", counts,
                   "' and should be like 2(x3),1 and give node ", node, " from 1 to ",
                   ranks.world_size, " tasks");
  }
  KHOP_RETURN_IF_ERROR(
      ReadNumber("SLURM_LOCALID", 0, ranks.local_world_size - 1, ranks.local_rank));
  KHOP_RETURN_IF_ERROR(ReadNumber("SLURM_CPUS_PER_TASK", 1, kAny, ranks.own_cores));
  ranks.master.port = PortOfStep(job, step);
  if (!ranks.master.host.empty()) return absl::OkStatus();
  const std::string_view hosts = Variable("SLURM_STEP_NODELIST");
  ranks.master.host = FirstHost(hosts).value_or("");
  if (!ranks.master.host.empty()) return absl::OkStatus();
  return Invalid(
      "the variable SLURM_STEP_NODELIST is '", hosts,
      "' and should be like gpu[01-04,07],login; or set MASTER_ADDR to the host of rank 0");
}

}  // namespace

absl::StatusOr<Ranks> Ranks::FromEnvironment() {
  if (Variable("RANK").empty() != Variable("WORLD_SIZE").empty()) {
    return Invalid("set both of the variables RANK and WORLD_SIZE, or neither");
  }
  Ranks ranks;
  ranks.master.host = Variable("MASTER_ADDR");
  ranks.rendezvous_file = Variable(kRendezvousFileVariable);
  KHOP_RETURN_IF_ERROR(Variable("RANK").empty() && IsSrunTask() ? ReadSlurm(ranks)
                                                                : ReadTorchrun(ranks));
  KHOP_RETURN_IF_ERROR(ReadNumber("MASTER_PORT", 1, 65535, ranks.master.port));
  return ranks;
}

absl::Status Ranks::CheckMeetingPlace() const {
  if (world_size == 1 || !master.host.empty() || !rendezvous_file.empty()) return absl::OkStatus();
  return Invalid("WORLD_SIZE is ", world_size, ", so set MASTER_ADDR to the host of rank 0");
}

}  // namespace khop
