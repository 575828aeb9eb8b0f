#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "client/batch.h"
#include "client/router.h"
#include "sampler/schedule.h"

namespace khop {

// The vertices that an epoch goes through. Threads may share it.
class Seeds {
 public:
  // A larger split stays in its shards, and each batch asks for its own part.
  static constexpr int64_t kMaxListed = int64_t{1} << 20;

  // A split's members come in the order of their vertex numbers.
  static absl::StatusOr<Seeds> OfSplit(Router& router, int type, std::string_view split,
                                       int64_t max_listed = kMaxListed);
  // Fails if an id is unknown or repeated.
  static absl::StatusOr<Seeds> OfIds(Router& router, int type, std::span<const std::string> ids);
  static absl::StatusOr<Seeds> OfIds(Router& router, int type, std::span<const UserId> ids);
  // They are distinct.
  static Seeds OfVertices(int type, std::vector<Vertex> vertices);
  static Seeds OfType(const Schema& schema, int type);

  int type() const { return type_; }
  int64_t size() const { return size_; }
  // Empty for a whole type or a large split.
  std::span<const Vertex> listed() const { return listed_; }

  // A type or a split, listed by ascending id or, if the ids are text, by vertex number.
  absl::StatusOr<Seeds> InIdOrder(Router& router) const;

  // Empties `batch` and puts in this rank's seeds for the step `batch.id`.
  absl::Status Plant(const Schedule& schedule, Router& router, Batch& batch) const;

 private:
  Seeds(int type, int64_t size) : type_(type), size_(size) {}

  int type_;
  int64_t size_;
  // With neither of these, each ordinal is its own vertex.
  std::optional<int> split_table_;
  std::vector<Vertex> listed_;
};

}  // namespace khop
