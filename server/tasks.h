#pragma once

#include <array>
#include <span>

#include "proto/packing.h"
#include "proto/shard.pb.h"
#include "sampler/reduce.h"
#include "sampler/sample_spec.h"

// Reads a task of a request.
namespace khop {

// A request's rows are unpacked in steps, so that a call's memory does not grow with them.
inline constexpr size_t kRowsPerStep = 1024;

absl::StatusOr<size_t> CountOf(const rpc::Integers& packed);

SampleSpec SpecOf(const rpc::SampleRequest::Task& task);
ReduceSpec SpecOf(const rpc::ReduceRequest::Task& task);

// The vertices that are still to be sampled, with what goes with each.
class TaskVertices {
 public:
  struct Step {
    Buffer<Vertex> vertices;
    Buffer<int64_t> contexts;
    Buffer<int64_t> times;
    Buffer<Vertex> partners;
  };

  // Both must outlive the result.
  static absl::StatusOr<TaskVertices> Open(const rpc::SampleRequest::Task& task, Step& memory);

  bool empty() const { return step().empty() && packed_.front().remaining() == 0; }
  // Unpacks the next step, if this one is done.
  void Refill();
  std::span<const Vertex> step() const { return std::span(step_->vertices).subspan(done_); }
  PerVertex each() const {
    return PerVertex{step_->contexts, step_->times, step_->partners}.Part(done_, step().size());
  }
  void Drop(size_t count) { done_ += count; }

 private:
  // In the order of a step's members.
  std::array<Unpacker, 4> packed_;
  Step* step_ = nullptr;
  size_t done_ = 0;
};

}  // namespace khop
