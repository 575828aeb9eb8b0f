#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "client/seed_source.h"

namespace khop {

// The vertices that an epoch goes through.
class Seeds final : public SeedSource {
 public:
  // A larger split stays in its shards, and each batch asks for its own part.
  static constexpr int64_t kMaxListed = int64_t{1} << 20;

  // A split's members come in the order of their vertex numbers.
  static absl::StatusOr<Seeds> OfSplit(Router& router, int type, std::string_view split,
                                       int64_t max_listed = kMaxListed);
  // Fails if an id is unknown or repeated.
  static absl::StatusOr<Seeds> OfIds(Router& router, int type, std::span<const std::string> ids);
  static absl::StatusOr<Seeds> OfIds(Router& router, int type, std::span<const UserId> ids);
  // They are distinct, unless they are then put `Apart` or `At` times.
  static Seeds OfVertices(int type, std::vector<Vertex> vertices);
  static Seeds OfType(const Schema& schema, int type);

  int type() const { return type_; }
  int64_t size() const override { return size_; }
  bool has_times() const override { return at_own_times_ || !times_.empty(); }
  // Empty for a whole type or a large split.
  std::span<const Vertex> listed() const { return listed_; }

  // A type or a split, listed by ascending id or, if the ids are text, by vertex number. Call it
  // before the three below.
  absl::StatusOr<Seeds> InIdOrder(Router& router) const;

  // Each seed grows a tree of its own, which shares no vertex with another.
  Seeds Apart() &&;
  // The same, and nothing later than a seed's time is in its tree. The times are in the seeds'
  // order.
  absl::StatusOr<Seeds> At(std::vector<int64_t> times) &&;
  // By each vertex's stored time. One that has none sees nothing that has a time.
  absl::StatusOr<Seeds> AtOwnTimes(const Schema& schema) &&;

  absl::Status Plant(const Schedule& schedule, Router& router, Batch& batch) const override;

 private:
  Seeds(int type, int64_t size) : type_(type), size_(size) {}

  absl::Status PlantTrees(Slice share, Router& router, Batch& batch) const;

  int type_;
  int64_t size_;
  // With neither of these, each ordinal is its own vertex.
  std::optional<int> split_table_;
  std::vector<Vertex> listed_;
  bool apart_ = false;
  bool at_own_times_ = false;
  std::vector<int64_t> times_;
};

}  // namespace khop
