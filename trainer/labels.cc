#include "trainer/labels.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "trainer/sweep.h"

namespace khop {
namespace {

int64_t PositiveClass(const Task& task, std::span<const double> counts) {
  for (const int64_t index : {1, 0}) {
    const std::string name = absl::AsciiStrToLower(task.classes[index]);
    if (name == "1" || name == "true" || name == "yes") return index;
  }
  return counts[1] <= counts[0] ? 1 : 0;
}

}  // namespace

absl::StatusOr<Task> SurveyTask(const std::shared_ptr<const Client>& client, Group& group) {
  KHOP_ASSIGN_OR_RETURN(Task task, Task::Of(client->schema()));
  // Of each class, or of each target's values.
  std::vector<double> counts(task.outputs);
  const auto count = [&](std::span<std::byte> labels) {
    if (task.kind == TaskKind::kSingleLabel) {
      for (const int32_t label : ValuesOf<int32_t>(labels)) {
        if (label != kNoLabel) counts.at(label) += 1;
      }
      return;
    }
    size_t column = 0;
    for (const float target : ValuesOf<float>(labels)) {
      counts[column++ % counts.size()] += std::isnan(target) ? 0 : 1;
    }
  };
  KHOP_RETURN_IF_ERROR(SweepColumn(client, task.column(), Scope::kTraining, group, count));
  KHOP_RETURN_IF_ERROR(group.Sum(counts, "counting the labels"));
  const auto seen = std::ranges::count_if(counts, [](double each) { return each > 0; });
  if (seen == 0) return Refused("none of the training vertices has a label");
  if (seen == 1 && task.kind == TaskKind::kSingleLabel) {
    return Refused("every training label is '",
                   task.classes[std::ranges::max_element(counts) - counts.begin()],
                   "', so there is nothing to tell it from; an empty label is none, so give the ",
                   "other vertices a class too");
  }
  if (task.has_two_classes()) task.positive = PositiveClass(task, counts);
  return task;
}

}  // namespace khop
