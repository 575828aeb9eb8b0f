#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/patience.h"
#include "trainer/ranks.h"

namespace at {
class Tensor;
}

namespace c10 {
struct Device;
}

namespace khop {

struct Backends;
class Pulse;

// The ranks of one job. All must make the same calls in the same order. `phase` completes the
// sentence "lost the other ranks while ...". A job of one rank opens no socket.
class Group {
 public:
  // Fails if a rank stays away, comes twice, or has other `settings`. Tensors on a GPU then go
  // through NCCL, and all else through Gloo. A rank is lost once it has been silent for
  // `rank_timeout`.
  static absl::StatusOr<std::unique_ptr<Group>> Join(
      const Ranks& ranks, const std::map<std::string, std::string>& settings,
      const WaitPolicy& wait, const c10::Device& device,
      Seconds rank_timeout = kDefaultRankTimeout);
  ~Group();

  const Ranks& ranks() const { return ranks_; }

  absl::Status Sum(at::Tensor& values, std::string_view phase);
  absl::Status Sum(std::span<float> values, std::string_view phase);
  absl::Status Sum(std::span<double> values, std::string_view phase);
  // For records that hold only doubles.
  template <typename Record>
  absl::Status SumFields(std::span<Record> records, std::string_view phase) {
    return Sum({reinterpret_cast<double*>(records.data()), records.size_bytes() / sizeof(double)},
               phase);
  }
  // Every rank's text, by rank.
  absl::StatusOr<std::vector<std::string>> Exchange(std::string_view text, std::string_view phase);
  // Fails on every rank if `own` is a failure on any, so that each can give the cause.
  absl::Status Agree(const absl::Status& own, std::string_view phase);
  // As `Exchange`, but fails with "ranks 0 and 1 <fault> ...; <remedy>" if two texts differ.
  absl::StatusOr<std::vector<std::string>> CheckAlike(std::string_view text, std::string_view fault,
                                                      std::string_view remedy);

  // In these calls so far, waiting for slower ranks included.
  Seconds time_spent() const { return time_spent_; }

 private:
  Group(Ranks ranks, Seconds rank_timeout);

  absl::Status AllReduce(const at::Tensor& values, std::string_view phase);

  Ranks ranks_;
  Seconds rank_timeout_;
  std::unique_ptr<Pulse> pulse_;
  // Once a rank is lost, every call fails so.
  absl::Status loss_;
  std::unique_ptr<Backends> backends_;
  Seconds time_spent_{0};
};

}  // namespace khop
