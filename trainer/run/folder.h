#pragma once

#include <string>

#include "trainer/options.h"

namespace khop {

inline constexpr std::string_view kCheckpointFile = "checkpoint";

bool Holds(const Path& folder, std::string_view file);

// The folder of a run, which no other run can take while this object lives. Rank 0 has it.
class RunFolder {
 public:
  // Fails if a run there would overwrite another, unasked. Changes nothing.
  static absl::Status Check(const TrainOptions& options);
  static absl::StatusOr<RunFolder> Open(const TrainOptions& options);

  const Path& path() const { return path_; }

  // Empty if there is none.
  absl::StatusOr<std::string> ReadCheckpoint() const;
  absl::Status WriteCheckpoint(std::string_view content) const;
  // Removes an earlier run's files, and no others.
  absl::Status Clear() const;

 private:
  Path path_;
  Descriptor lock_;
};

}  // namespace khop
