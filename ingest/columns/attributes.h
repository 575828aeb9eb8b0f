#pragma once

#include "ingest/columns/categories.h"
#include "ingest/columns/numbers.h"
#include "ingest/tables/scan.h"

namespace khop {

// The roles that both vertices and edges have.
struct AttributeRoles {
  Role features;
  Role categorical;
  Role weight;
  Role time;
  // The categories are the indices of features that are 1.
  bool as_indices = false;
  // Edges need one.
  bool needs_time = false;
  // Unless the source has one.
  std::optional<char> list_separator;

  // graph-learn's header gives a weight the type of a float, and packs features into one string.
  void TakeByType(const TableInfo& info, Roles& roles);
};

// Collects one table's features, weights and times.
class AttributeColumns {
 public:
  explicit AttributeColumns(const TableSource& source) : source_(source) {}

  // Remembers what the features are called.
  void Name(const TableInfo& info, const AttributeRoles& roles);

  // `roles` must outlive the result.
  absl::StatusOr<Commit> Convert(const Block& block, const AttributeRoles& roles);

  size_t rows() const { return rows_; }
  bool has_features() const { return has_features_; }

  // Adds to what `attributes` has. A vertex without a row has the weight 0 and no time.
  void MoveTo(Attributes& attributes, const RowChoice& choice) &&;

 private:
  const TableSource& source_;
  size_t rows_ = 0;
  bool has_features_ = false;
  NumberColumns numbers_;
  CategoryColumns categories_;
  Words number_names_;
  Words category_names_;
  Array<float> weights_;
  Array<int64_t> times_;
};

// Notes the range of the times, which shows a wrong unit, and fails if they look like 20240131,
// 2024 or 45322.
absl::Status ReviewTimes(const TableSource& source, std::span<const int64_t> times, Words& notes);

}  // namespace khop
