#pragma once

#include <memory>

#include "client/client.h"
#include "trainer/ddp/group.h"
#include "trainer/task.h"

namespace khop {

// The graph's task, after a look at the training labels that the ranks share. Fails if they can
// teach nothing: if there are none, or all name one class.
absl::StatusOr<Task> SurveyTask(const std::shared_ptr<const Client>& client, Group& group);

}  // namespace khop
