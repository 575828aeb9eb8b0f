#include "server/tasks.h"

namespace khop {

absl::StatusOr<size_t> CountOf(const rpc::Integers& packed) {
  KHOP_ASSIGN_OR_RETURN(const Unpacker unpacker, Unpacker::Open(packed));
  return unpacker.remaining();
}

SampleSpec SpecOf(const rpc::SampleRequest::Task& task) {
  return {.relation = task.relation(),
          .fanout = task.fanout(),
          .key = task.key(),
          .with_edge_rows = task.with_edge_rows(),
          .strategy = static_cast<Strategy>(task.strategy()),
          .with_replacement = task.with_replacement()};
}

ReduceSpec SpecOf(const rpc::ReduceRequest::Task& task) {
  return {.column = {task.table(), task.column()},
          .reduction = static_cast<Reduction>(task.reduction()),
          .as_float64 = task.as_float64()};
}

absl::StatusOr<TaskVertices> TaskVertices::Open(const rpc::SampleRequest::Task& task,
                                                Step& memory) {
  TaskVertices opened;
  size_t next = 0;
  for (const rpc::Integers* packed :
       {&task.vertices(), &task.contexts(), &task.times(), &task.partners()}) {
    Unpacker& values = opened.packed_[next++];
    KHOP_ASSIGN_OR_RETURN(values, Unpacker::Open(*packed));
    const size_t vertices = opened.packed_.front().remaining();
    if (values.remaining() != 0 && values.remaining() != vertices) {
      return Invalid("the task has ", values.remaining(), " contexts, times or partners for ",
                     vertices, " vertices");
    }
  }
  opened.step_ = &memory;
  memory.vertices.clear();
  return opened;
}

void TaskVertices::Refill() {
  if (!step().empty()) return;
  done_ = 0;
  const auto read = [](Unpacker& packed, auto& values) {
    values.clear();
    packed.Read(kRowsPerStep, values);
  };
  read(packed_[0], step_->vertices);
  read(packed_[1], step_->contexts);
  read(packed_[2], step_->times);
  read(packed_[3], step_->partners);
}

}  // namespace khop
