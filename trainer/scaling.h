#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "client/client.h"
#include "trainer/ddp/group.h"
#include "trainer/options.h"
#include "trainer/task.h"

namespace khop {

// Turns column i into (value - shifts[i]) / scales[i]. If empty, it leaves all as they are.
struct ColumnScaling {
  std::vector<float> shifts;
  std::vector<float> scales;

  bool empty() const { return shifts.empty(); }
  // Both take whole rows.
  void Apply(std::span<float> values) const;
  void Undo(std::span<float> values) const;
};

struct Scaling {
  ColumnScaling features;
  // Of a regression.
  ColumnScaling targets;
};

// From the training vertices, which the ranks share. `tell` gets a line for each choice to scale.
absl::StatusOr<Scaling> FitScaling(const std::shared_ptr<const Client>& client,
                                   const TrainOptions& options, const Task& task, Group& group,
                                   absl::FunctionRef<void(std::string_view)> tell);

}  // namespace khop
