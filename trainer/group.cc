#include "trainer/group.h"

#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <numeric>

#include "trainer/guard.h"
#include "trainer/rendezvous.h"

namespace khop {

struct Group::Backend {
  c10::intrusive_ptr<c10d::Backend> c10d;
};

Group::Group(Ranks ranks) : ranks_(std::move(ranks)) {}
Group::~Group() = default;

absl::StatusOr<std::unique_ptr<Group>> Group::Join(
    const Ranks& ranks, const std::map<std::string, std::string>& settings,
    const WaitPolicy& wait) {
  std::unique_ptr<Group> group(new Group(ranks));
  if (ranks.world_size == 1) return group;
  group->backend_ = std::make_unique<Backend>();
  KHOP_ASSIGN_OR_RETURN(group->backend_->c10d, Rendezvous(ranks, settings, wait));
  return group;
}

template <typename Start>
absl::Status Group::Collective(std::string_view phase, Start start) {
  if (backend_ == nullptr) return absl::OkStatus();
  absl::Status status = Guard("c10d", [&] {
    start(*backend_->c10d)->wait();
    return absl::OkStatus();
  });
  if (status.ok()) return status;
  const std::string peer =
      ranks_.world_size == 2 ? absl::StrCat("rank ", 1 - ranks_.rank) : "another rank";
  const bool timed_out = status.message().find("Timed out") != std::string_view::npos;
  return absl::UnavailableError(
      absl::StrCat("rank ", ranks_.rank, " lost ", peer, " while ", phase,
                   timed_out ? ": it did not answer in time; check it, or raise --timeout"
                             : ": its connection closed; see its own output for the cause"));
}

absl::Status Group::Sum(at::Tensor& values, std::string_view phase) {
  std::vector<at::Tensor> tensors = {values};
  return Collective(phase, [&](c10d::Backend& backend) { return backend.allreduce(tensors); });
}

absl::Status Group::Sum(std::span<double> values, std::string_view phase) {
  at::Tensor tensor = at::from_blob(values.data(), {std::ssize(values)}, at::kDouble);
  return Sum(tensor, phase);
}

absl::Status Group::CopyFromRankZero(at::Tensor& values, std::string_view phase) {
  std::vector<at::Tensor> tensors = {values};
  return Collective(phase, [&](c10d::Backend& backend) { return backend.broadcast(tensors); });
}

// Each rank fills in its own part of a zeroed array, so a sum gathers parts of any length.
absl::StatusOr<std::vector<std::string>> Group::Exchange(std::string_view text,
                                                         std::string_view phase) {
  std::vector<double> bounds(ranks_.world_size + 1);
  bounds[ranks_.rank + 1] = static_cast<double>(text.size());
  KHOP_RETURN_IF_ERROR(Sum(bounds, phase));
  std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());
  const auto start_of = [&](int rank) { return static_cast<int64_t>(bounds[rank]); };

  std::string joined(start_of(ranks_.world_size) + 1, '\0');
  std::ranges::copy(text, joined.begin() + start_of(ranks_.rank));
  at::Tensor bytes = at::from_blob(joined.data(), {std::ssize(joined)}, at::kByte);
  KHOP_RETURN_IF_ERROR(Sum(bytes, phase));
  std::vector<std::string> texts(ranks_.world_size);
  for (int rank = 0; rank < ranks_.world_size; ++rank) {
    texts[rank] = joined.substr(start_of(rank), start_of(rank + 1) - start_of(rank));
  }
  return texts;
}

absl::Status Group::Agree(const absl::Status& own, std::string_view phase) {
  const absl::StatusOr<std::vector<std::string>> failures = Exchange(own.message(), phase);
  KHOP_RETURN_IF_ERROR(own);
  KHOP_RETURN_IF_ERROR(failures.status());
  for (int rank = 0; rank < ranks_.world_size; ++rank) {
    if (!(*failures)[rank].empty()) return Refused("rank ", rank, " failed: ", (*failures)[rank]);
  }
  return absl::OkStatus();
}

}  // namespace khop
