#include "trainer/ddp/group.h"

#include <c10/core/impl/VirtualGuardImpl.h>

#include <algorithm>
#include <numeric>

#include "trainer/ddp/rendezvous.h"
#include "trainer/guard.h"
#include "trainer/tensors.h"

namespace khop {

Group::Group(Ranks ranks) : ranks_(std::move(ranks)) {}

Group::~Group() {
  if (backends_ == nullptr || !backends_->nccl) return;
  // An orderly end waits for the peers, which may be gone by now.
  Guard("closing NCCL", [&] {
    backends_->nccl->abort();
    return absl::OkStatus();
  }).IgnoreError();
}

absl::StatusOr<std::unique_ptr<Group>> Group::Join(
    const Ranks& ranks, const std::map<std::string, std::string>& settings, const WaitPolicy& wait,
    const c10::Device& device) {
  std::unique_ptr<Group> group(new Group(ranks));
  if (ranks.world_size == 1) return group;
  KHOP_ASSIGN_OR_RETURN(Backends backends, Rendezvous(ranks, settings, wait, device));
  group->backends_ = std::make_unique<Backends>(std::move(backends));
  return group;
}

absl::Status Group::Sum(at::Tensor& values, std::string_view phase) {
  if (backends_ == nullptr) return absl::OkStatus();
  // The GPU's own work must not count as time spent here.
  if (values.is_cuda())
    c10::impl::VirtualGuardImpl(at::kCUDA).getStream(values.device()).synchronize();
  const Clock::time_point start = Clock::now();
  absl::Status status = Guard("c10d", [&] {
    std::vector<at::Tensor> tensors = {values};
    (values.is_cuda() ? backends_->nccl : backends_->gloo)->allreduce(tensors)->wait();
    return absl::OkStatus();
  });
  time_spent_ += Clock::now() - start;
  if (status.ok()) return status;
  const std::string peer =
      ranks_.world_size == 2 ? absl::StrCat("rank ", 1 - ranks_.rank) : "another rank";
  if (values.is_cuda()) {
    return absl::UnavailableError(absl::StrCat("rank ", ranks_.rank, " lost ", peer, " while ",
                                               phase, ": ", status.message(),
                                               "; NCCL_DEBUG=WARN tells more"));
  }
  const bool timed_out = status.message().find("Timed out") != std::string_view::npos;
  return absl::UnavailableError(
      absl::StrCat("rank ", ranks_.rank, " lost ", peer, " while ", phase,
                   timed_out ? ": it did not answer in time; check it, or raise --timeout"
                             : ": its connection closed; see its own output for the cause"));
}

absl::Status Group::Sum(std::span<float> values, std::string_view phase) {
  at::Tensor tensor = ViewAsTensor(values.data(), std::ssize(values));
  return Sum(tensor, phase);
}

absl::Status Group::Sum(std::span<double> values, std::string_view phase) {
  at::Tensor tensor = ViewAsTensor(values.data(), std::ssize(values));
  return Sum(tensor, phase);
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

absl::StatusOr<std::vector<std::string>> Group::CheckAlike(std::string_view text,
                                                           std::string_view fault,
                                                           std::string_view remedy) {
  KHOP_ASSIGN_OR_RETURN(auto texts, Exchange(text, absl::StrCat("checking whether they ", fault)));
  for (size_t rank = 1; rank < texts.size(); ++rank) {
    if (texts[rank] == texts.front()) continue;
    return Refused("ranks 0 and ", rank, " ", fault, " (", texts.front(), " and ", texts[rank],
                   "); ", remedy);
  }
  return texts;
}

}  // namespace khop
