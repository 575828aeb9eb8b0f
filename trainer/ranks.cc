#include "trainer/ranks.h"

#include <cstdlib>

#include "absl/strings/numbers.h"

namespace khop {
namespace {

std::string_view Variable(const char* name) { return absl::NullSafeStringView(std::getenv(name)); }

absl::Status ReadNumber(const char* name, int low, int high, int& value) {
  const std::string_view text = Variable(name);
  if (text.empty() || (absl::SimpleAtoi(text, &value) && low <= value && value <= high)) {
    return absl::OkStatus();
  }
  return Invalid("the variable ", name, " is '", text, "' and should be a number from ", low,
                 " to ", high);
}

}  // namespace

absl::StatusOr<Ranks> Ranks::FromEnvironment() {
  constexpr int kMaxRanks = 1 << 16;
  constexpr int kTorchDefaultPort = 29500;
  if (Variable("RANK").empty() != Variable("WORLD_SIZE").empty()) {
    return Invalid("set both of the variables RANK and WORLD_SIZE, or neither");
  }
  Ranks ranks;
  ranks.master = {std::string(Variable("MASTER_ADDR")), kTorchDefaultPort};
  ranks.rendezvous_file = Variable(kRendezvousFileVariable);
  ranks.launcher_hosts_store = Variable("TORCHELASTIC_USE_AGENT_STORE") == "True";
  KHOP_RETURN_IF_ERROR(ReadNumber("WORLD_SIZE", 1, kMaxRanks, ranks.world_size));
  KHOP_RETURN_IF_ERROR(ReadNumber("RANK", 0, ranks.world_size - 1, ranks.rank));
  KHOP_RETURN_IF_ERROR(ReadNumber("LOCAL_RANK", 0, ranks.rank, ranks.local_rank));
  KHOP_RETURN_IF_ERROR(ReadNumber("LOCAL_WORLD_SIZE", 1, ranks.world_size, ranks.local_world_size));
  KHOP_RETURN_IF_ERROR(ReadNumber("MASTER_PORT", 1, 65535, ranks.master.port));
  return ranks;
}

absl::Status Ranks::CheckMeetingPlace() const {
  if (world_size == 1 || !master.host.empty() || !rendezvous_file.empty()) return absl::OkStatus();
  return Invalid("WORLD_SIZE is ", world_size, ", so set MASTER_ADDR to the host of rank 0");
}

}  // namespace khop
