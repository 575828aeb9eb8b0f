#pragma once

#include "base/files.h"
#include "base/network.h"
#include "base/patience.h"

namespace khop {

// Names a file through which the ranks of one host meet, in place of a port.
inline constexpr const char* kRendezvousFileVariable = "KHOP_RENDEZVOUS_FILE";

inline constexpr Seconds kDefaultRankTimeout{30};

// This process's place in a job.
struct Ranks {
  int rank = 0;
  int world_size = 1;
  int local_rank = 0;
  int local_world_size = 1;
  // The cores that a scheduler gave this rank alone, or 0.
  int own_cores = 0;
  // With several ranks, one of these says where they meet.
  HostPort master;
  Path rendezvous_file;
  // Whether torchrun hosts the store at `master`, rather than rank 0.
  bool launcher_hosts_store = false;

  // Reads torchrun's variables, or else those of an srun task. Without either, this is the only
  // rank.
  static absl::StatusOr<Ranks> FromEnvironment();

  // Fails if several ranks have nowhere to meet.
  absl::Status CheckMeetingPlace() const;
};

}  // namespace khop
