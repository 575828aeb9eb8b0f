#pragma once

#include <fstream>
#include <span>

#include "trainer/run/results.h"

namespace khop {

// Each epoch's figures, as a line of log.jsonl and as TensorBoard's scalars.
class RunLog {
 public:
  // Fails if the folder has a log.jsonl that khop did not write.
  static absl::Status CheckFolder(const Path& folder);

  // Replaces the folder's logs by those of `history`, so that no epoch shows twice after a resume.
  absl::Status Open(const Path& folder, std::span<const EpochReport> history);
  absl::Status Append(const EpochReport& report);

 private:
  Path folder_;
  std::ofstream lines_;
  std::ofstream events_;
};

}  // namespace khop
