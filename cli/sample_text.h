#pragma once

#include <string>
#include <vector>

#include "cli/json.h"
#include "client/arrays.h"
#include "client/router.h"

namespace khop {

// A batch under the user's ids, as `khop sample` prints it.
class SampleText {
 public:
  // `batch` has the arrays of a maker with that plan. Both must outlive the result.
  static absl::StatusOr<SampleText> Of(Router& router, const Plan& plan, Batch& batch);

  Json ToJson() const;
  std::string ToTable() const;

 private:
  struct Edge {
    int relation = 0;
    // Among the relation's sampled edges.
    int64_t index = 0;
    int64_t source = 0;
    int64_t destination = 0;
  };

  SampleText(const Schema& schema, const Plan& plan, Batch& batch)
      : schema_(schema),
        batch_(batch),
        arrays_(batch.Attached<BatchArrays>()),
        columns_(plan.edge_columns) {}

  std::vector<Edge> EdgesOfHop(size_t hop) const;
  // Each with the source of its pair.
  std::vector<Edge> Negatives() const;
  // The place of the seed or pair in whose tree the edge lies.
  int64_t OwnerOf(const Edge& edge) const;
  // Null if the edge's relation lacks the column.
  const Array* ColumnOf(const Edge& edge, std::string_view column) const;
  Json EndsToJson(std::span<const Edge> edges) const;
  void AppendRow(std::string_view hop, const Edge& edge, bool is_sampled, std::string& table) const;

  const Schema& schema_;
  const Batch& batch_;
  const BatchArrays& arrays_;
  const std::vector<std::string>& columns_;
  // By type and position.
  std::vector<std::vector<std::string>> ids_;
};

}  // namespace khop
