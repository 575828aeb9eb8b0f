#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sampler/keys.h"
#include "sampler/sample_spec.h"

namespace khop {

enum class Layout : uint8_t {
  // Each hop samples every vertex reached so far, so a seed's result does not depend on the other
  // seeds. These are DGL's blocks.
  kBlocks,
  // Each hop samples only the vertices that the previous hop added, as PyG does.
  kSubgraph,
  // Each hop samples the neighbours that the previous hop drew, new or not, as a meta-path does.
  kPath,
};

struct ColumnRequest {
  std::string name;
  int type = 0;
  bool seeds_only = false;
  // Rows of mapped shards are not copied. The batch's `addresses` say where each row lies.
  bool in_place = false;
};

struct RelationFanouts {
  int relation = 0;
  std::vector<int64_t> fanouts;
};

// What a batch holds, given its seeds.
struct Plan {
  // One per hop, from the seeds outwards, for each relation. `kAllNeighbours` takes all.
  std::vector<int64_t> fanouts;
  Layout layout = Layout::kBlocks;
  std::vector<ColumnRequest> columns;
  // Of every sampled edge whose relation has them. `id` needs an import with --edge-ids.
  std::vector<std::string> edge_columns;
  // In place of `fanouts` for these relations, and as many.
  std::vector<RelationFanouts> relation_fanouts;
  // A relation without the weights or times that it goes by is sampled uniformly, as long as
  // another has them.
  Strategy strategy = Strategy::kUniform;
  bool with_replacement = false;
  // Either way, an `EdgeSet` calls the sampled vertices its destinations.
  Direction direction = Direction::kIncoming;
  // Gives the edges' rows even without `edge_columns`.
  bool with_edge_rows = false;
  // Replaces the hops' edges by one hop that has all edges among the vertices that they reached.
  bool induced = false;

  int64_t FanoutOf(int hop, int relation) const;
  // Whether a batch can hold edges of the relation.
  bool Uses(int relation) const;
  // Makes hop i sample `path[i]` alone, by `fanouts[i]`, starting from vertices of `seed_type`.
  absl::Status FollowPath(const Schema& schema, int seed_type, std::span<const int> path);
};

// Reads "15,10" or "all,all".
absl::StatusOr<std::vector<int64_t>> ParseFanouts(std::string_view text);
std::string FormatFanouts(std::span<const int64_t> fanouts);

absl::Status CheckPlan(const Schema& schema, const Plan& plan);
// What a plan must meet besides, for seeds that have times.
absl::Status CheckTimedPlan(const Schema& schema, const Plan& plan);
// Fails unless each relation starts where the one before it ends.
absl::Status CheckPath(const Schema& schema, int seed_type, std::span<const int> path,
                       Direction direction);

// The stored relation that holds a relation's edges, for a plan that has passed `CheckPlan`.
int StoredRelationOf(const Schema& schema, const Plan& plan, int relation);
// How such a plan samples a relation in one hop of a step.
SampleSpec SpecOf(const Schema& schema, const Plan& plan, StepId id, int hop, int relation);

}  // namespace khop
