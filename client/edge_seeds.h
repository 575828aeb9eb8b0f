#pragma once

#include <optional>
#include <vector>

#include "client/negatives.h"
#include "client/seed_source.h"

namespace khop {

struct LinkOptions {
  NegativeOptions negatives;
  // Keeps the global batch's targets and their reverses out of every neighbourhood. With times,
  // what is earlier than a tree's own time stays in it.
  bool drop_targets = true;
  // Gives each end and each negative a tree of its own. Times do that too.
  bool apart = false;
  // One for each pair.
  std::vector<int64_t> times;
  // For a relation's own edges: each has its stored time.
  bool at_own_times = false;
};

// The edges that an epoch goes through. A batch's seeds are their ends and their negatives, and its
// `links` say which are which.
class EdgeSeeds final : public SeedSource {
 public:
  // Every stored edge, so an undirected one in both directions. An ordinal is the edge's row.
  static absl::StatusOr<EdgeSeeds> OfRelation(const Schema& schema, int relation,
                                              LinkOptions options = {});
  // Pairs of the relation's types. They need not be edges, and may repeat.
  static absl::StatusOr<EdgeSeeds> OfPairs(const Schema& schema, int relation,
                                           std::vector<Vertex> sources,
                                           std::vector<Vertex> destinations,
                                           LinkOptions options = {});

  int relation() const { return relation_; }
  int64_t size() const override { return size_; }
  bool has_times() const override { return options_.at_own_times || !options_.times.empty(); }
  absl::Status Plant(const Schedule& schedule, Router& router, Batch& batch) const override;

 private:
  EdgeSeeds(int relation, int64_t size, LinkOptions options)
      : relation_(relation), size_(size), options_(std::move(options)) {}

  absl::Status ReadTargets(Router& router, std::span<const int64_t> ordinals, Targets& out) const;

  int relation_;
  int64_t size_;
  LinkOptions options_;
  // Empty for a relation's own edges.
  std::vector<Vertex> sources_;
  std::vector<Vertex> destinations_;
};

}  // namespace khop
