#include "trainer/run/keeper.h"

namespace khop {

absl::StatusOr<std::string> RunKeeper::OpenFolder() {
  KHOP_ASSIGN_OR_RETURN(folder_, RunFolder::Open(options_));
  return options_.resume ? folder_->ReadCheckpoint() : "";
}

absl::StatusOr<Checkpoint> RunKeeper::Open(const std::string& fingerprint, Group& group) {
  const absl::StatusOr<std::string> own = group.ranks().rank == 0 ? OpenFolder() : "";
  KHOP_RETURN_IF_ERROR(group.Agree(own.status(), "preparing the run's folder"));
  KHOP_ASSIGN_OR_RETURN(const auto files, group.Exchange(*own, "sharing the checkpoint"));
  if (files.front().empty()) return Checkpoint{fingerprint, options_.Recipe()};
  absl::StatusOr<Checkpoint> checkpoint = Checkpoint::Decode(files.front());
  KHOP_RETURN_IF_ERROR(Within(
      checkpoint.ok() ? checkpoint->CheckResumable(options_, fingerprint) : checkpoint.status(),
      "cannot resume ", (options_.out / kCheckpointFile).native()));
  saved_steps_ = checkpoint->steps;
  return checkpoint;
}

absl::Status RunKeeper::Begin(std::span<const EpochReport> history) {
  if (!folder_) return absl::OkStatus();
  if (options_.replace_out) KHOP_RETURN_IF_ERROR(folder_->Remove(kRunFiles));
  return log_.Open(folder_->path(), history);
}

absl::Status RunKeeper::Log(const EpochReport& report) {
  return folder_ ? log_.Append(report) : absl::OkStatus();
}

absl::Status RunKeeper::Save(const Checkpoint& checkpoint) {
  if (!folder_) return absl::OkStatus();
  // A finished run that goes on is no longer finished.
  if (IsBehind(checkpoint.steps)) KHOP_RETURN_IF_ERROR(folder_->Remove({&kResultFile, 1}));
  KHOP_RETURN_IF_ERROR(folder_->WriteCheckpoint(checkpoint.Encode()));
  saved_steps_ = checkpoint.steps;
  saved_at_ = Clock::now();
  return absl::OkStatus();
}

}  // namespace khop
