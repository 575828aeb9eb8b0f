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

namespace khop {

// The ranks of one job. All must make the same calls in the same order. `phase` completes the
// sentence "lost the other ranks while ...". A job of one rank opens no socket.
class Group {
 public:
  // Fails if a rank stays away, comes twice, or has other `settings`.
  static absl::StatusOr<std::unique_ptr<Group>> Join(
      const Ranks& ranks, const std::map<std::string, std::string>& settings,
      const WaitPolicy& wait);
  ~Group();

  const Ranks& ranks() const { return ranks_; }

  absl::Status Sum(at::Tensor& values, std::string_view phase);
  absl::Status Sum(std::span<double> values, std::string_view phase);
  absl::Status CopyFromRankZero(at::Tensor& values, std::string_view phase);
  // Every rank's text, by rank.
  absl::StatusOr<std::vector<std::string>> Exchange(std::string_view text, std::string_view phase);
  // Fails on every rank if `own` is a failure on any, so that each can give the cause.
  absl::Status Agree(const absl::Status& own, std::string_view phase);

 private:
  struct Backend;

  explicit Group(Ranks ranks);
  template <typename Start>
  absl::Status Collective(std::string_view phase, Start start);

  Ranks ranks_;
  std::unique_ptr<Backend> backend_;
};

}  // namespace khop
