#pragma once

#include <array>
#include <span>
#include <string>

#include "trainer/options.h"

namespace khop {

inline constexpr std::string_view kCheckpointFile = "checkpoint";
inline constexpr std::string_view kResultFile = "result.json";
inline constexpr std::string_view kWeightsFile = "weights.pt";
inline constexpr std::string_view kScalingFile = "scaling.json";
inline constexpr std::array kRunFiles = {kCheckpointFile, kResultFile, kWeightsFile, kScalingFile};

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
  absl::Status Remove(std::span<const std::string_view> names) const;

 private:
  Path path_;
  Descriptor lock_;
};

}  // namespace khop
