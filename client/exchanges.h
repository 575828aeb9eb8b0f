#pragma once

#include <span>
#include <vector>

#include "client/shard.h"
#include "proto/shard.pb.h"

// An exchange turns tasks into one request, and its replies into the tasks' results. Replies are
// checked, not trusted. To repeat a call, make a new exchange.
namespace khop {

class SampleExchange {
 public:
  using Task = SampleTask;
  using Request = rpc::SampleRequest;
  using Reply = rpc::SampleReply;

  explicit SampleExchange(std::span<const Task> tasks);
  Request MakeRequest() const;
  absl::Status Accept(const Reply& reply);
  bool IsComplete() const;

 private:
  std::span<const Task> tasks_;
};

class GatherExchange {
 public:
  using Task = GatherTask;
  using Request = rpc::GatherRequest;
  using Reply = rpc::GatherReply;

  explicit GatherExchange(std::span<const Task> tasks);
  Request MakeRequest() const;
  absl::Status Accept(const Reply& reply);
  bool IsComplete() const { return next_ == destinations_.size(); }

 private:
  std::span<const Task> tasks_;
  // Where the replies' bytes go, in order.
  std::vector<std::span<std::byte>> destinations_;
  size_t next_ = 0;
};

// Takes exactly one task.
class FindExchange {
 public:
  using Task = FindTask;
  using Request = rpc::FindRequest;
  using Reply = rpc::FindReply;

  explicit FindExchange(std::span<const Task> tasks) : task_(tasks.front()) {}
  Request MakeRequest() const;
  absl::Status Accept(const Reply& reply);
  bool IsComplete() const { return received_ == task_.ids.size(); }

 private:
  Task task_;
  size_t received_ = 0;
};

}  // namespace khop
