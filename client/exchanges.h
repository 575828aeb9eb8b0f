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
  // Also if the server ended at its limit, in a place from which the tasks can go on.
  bool IsComplete() const;

 private:
  struct Tally {
    size_t uncounted_vertices = 0;
    // The skipped edges are among both.
    size_t counted_edges = 0;
    size_t received_edges = 0;
  };

  static absl::Status AcceptCounts(const rpc::Integers& packed, const Task& task, Tally& tally);
  absl::Status AcceptEdges(const Reply& reply, const Task& task, Tally& tally);

  std::span<const Task> tasks_;
  std::vector<Tally> tallies_;
  size_t edges_ = 0;
  bool ended_early_ = false;
};

// Spreads the bytes of replies over the places where they belong.
class Destinations {
 public:
  void Add(std::span<std::byte> place) { places_.push_back(place); }
  absl::Status Fill(const absl::Cord& bytes);
  bool are_full() const { return next_ == places_.size(); }

 private:
  std::vector<std::span<std::byte>> places_;
  size_t next_ = 0;
};

class GatherExchange {
 public:
  using Task = GatherTask;
  using Request = rpc::GatherRequest;
  using Reply = rpc::GatherReply;

  explicit GatherExchange(std::span<const Task> tasks);
  Request MakeRequest() const;
  absl::Status Accept(const Reply& reply);
  bool IsComplete() const { return destinations_.are_full(); }

 private:
  std::span<const Task> tasks_;
  Destinations destinations_;
};

class ReduceExchange {
 public:
  using Task = ReduceTask;
  using Request = rpc::ReduceRequest;
  using Reply = rpc::ReduceReply;

  explicit ReduceExchange(std::span<const Task> tasks);
  Request MakeRequest() const;
  absl::Status Accept(const Reply& reply) { return destinations_.Fill(reply.data()); }
  bool IsComplete() const { return destinations_.are_full(); }

 private:
  std::span<const Task> tasks_;
  Destinations destinations_;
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
