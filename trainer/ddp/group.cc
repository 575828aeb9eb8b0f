#include "trainer/ddp/group.h"

#include <c10/core/impl/VirtualGuardImpl.h>

#include <algorithm>
#include <numeric>
#include <thread>

#include "absl/strings/match.h"
#include "trainer/ddp/pulse.h"
#include "trainer/ddp/rendezvous.h"
#include "trainer/guard.h"
#include "trainer/tensors.h"

namespace khop {

namespace {

constexpr std::chrono::milliseconds kTick{100};

// Whether the work has ended, well or badly.
bool AwaitATick(c10d::Work& work, bool is_on_gpu) {
  if (!is_on_gpu) {
    // It throws when the time is up, and the work goes on.
    Guard("c10d", [&] {
      return work.wait(kTick) ? absl::OkStatus() : absl::CancelledError();
    }).IgnoreError();
    return work.isCompleted();
  }
  // NCCL's would give up the work too.
  const Clock::time_point end = Clock::now() + kTick;
  while (!work.isCompleted()) {
    if (Clock::now() > end) return false;
    std::this_thread::yield();
  }
  return true;
}

std::string NameLost(const Ranks& ranks, std::optional<int> suspect) {
  if (ranks.world_size == 2) suspect = 1 - ranks.rank;
  const bool rank_0_has_store = ranks.rendezvous_file.empty() && !ranks.launcher_hosts_store;
  if (!suspect && rank_0_has_store && ranks.rank != 0) suspect = 0;
  return suspect ? absl::StrCat("rank ", *suspect) : "another rank, or the store where they meet,";
}

}  // namespace

Group::Group(Ranks ranks, Seconds rank_timeout)
    : ranks_(std::move(ranks)), rank_timeout_(rank_timeout) {}

Group::~Group() {
  if (backends_ == nullptr) return;
  // Gloo's end would wait for the work that waits for the lost rank.
  if (!loss_.ok()) std::ignore = backends_->gloo.release();
  if (!backends_->nccl) return;
  // An orderly end waits for the peers, which may be gone by now.
  Guard("closing NCCL", [&] {
    backends_->nccl->abort();
    return absl::OkStatus();
  }).IgnoreError();
}

absl::StatusOr<std::unique_ptr<Group>> Group::Join(
    const Ranks& ranks, const std::map<std::string, std::string>& settings, const WaitPolicy& wait,
    const c10::Device& device, Seconds rank_timeout) {
  std::unique_ptr<Group> group(new Group(ranks, rank_timeout));
  if (ranks.world_size == 1) return group;
  KHOP_ASSIGN_OR_RETURN(Backends backends, Rendezvous(ranks, settings, wait, device));
  group->pulse_ = std::make_unique<Pulse>(backends.store, ranks);
  group->backends_ = std::make_unique<Backends>(std::move(backends));
  return group;
}

absl::Status Group::Sum(at::Tensor& values, std::string_view phase) {
  if (backends_ == nullptr) return absl::OkStatus();
  // The GPU's own work must not count as time spent here.
  if (values.is_cuda())
    c10::impl::VirtualGuardImpl(at::kCUDA).getStream(values.device()).synchronize();
  KHOP_RETURN_IF_ERROR(loss_);
  const Clock::time_point start = Clock::now();
  // Work that is left behind may still write, so it gets memory of its own.
  const at::Tensor sums = values.is_cuda() ? values : values.clone();
  loss_ = AllReduce(sums, phase);
  if (loss_.ok()) values.copy_(sums);
  time_spent_ += Clock::now() - start;
  return loss_;
}

absl::Status Group::AllReduce(const at::Tensor& values, std::string_view phase) {
  Pulse::Watch watch(*pulse_);
  bool is_silent = false;
  absl::Status status = Guard("c10d", [&] {
    std::vector<at::Tensor> tensors = {values};
    const auto work = (values.is_cuda() ? backends_->nccl : backends_->gloo)->allreduce(tensors);
    while (!is_silent && !AwaitATick(*work, values.is_cuda())) {
      is_silent = watch.Pass(kTick) > rank_timeout_;
    }
    if (!is_silent) work->wait();
    return absl::OkStatus();
  });
  if (status.ok() && !is_silent) return status;

  std::string cause = "its connection closed; see its own output for the cause";
  if (is_silent) {
    cause = absl::StrCat("it has been silent for ", rank_timeout_.count(),
                         " s; check it and its host, or raise --rank-timeout");
  } else if (values.is_cuda()) {
    cause = absl::StrCat(status.message(), "; NCCL_DEBUG=WARN tells more");
  } else if (absl::StrContains(status.message(), "Timed out")) {
    cause = "it is alive and does not go on; check it, or raise --timeout";
  }
  // A closed connection does not say who closed first. A few beats do.
  constexpr Seconds kTimeToName{4};
  for (Seconds waited{0};
       watch.Pass(kTick) < kTimeToName && ranks_.world_size > 2 && waited < 2 * kTimeToName;
       waited += kTick) {
    std::this_thread::sleep_for(kTick);
  }
  return absl::UnavailableError(absl::StrCat("rank ", ranks_.rank, " lost ",
                                             NameLost(ranks_, watch.Suspect()), " while ", phase,
                                             ": ", cause));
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
