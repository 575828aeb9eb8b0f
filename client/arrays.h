#pragma once

#include <deque>
#include <optional>
#include <string_view>
#include <vector>

#include "client/batch.h"
#include "client/gcn_weights.h"
#include "graph/schema.h"

// Batches as the flat arrays that tensor libraries take, under PyG's names.
namespace khop {

struct Array {
  std::string_view name;
  Dtype type = Dtype::kInt64;
  int64_t rows = 0;
  // None for an array with one axis.
  std::optional<int64_t> width;
  // Whoever swaps this buffer for another owns the values.
  Buffer<std::byte>* bytes = nullptr;
};

// A column's rows, with integers widened to 64 bits in place. Only features keep a width of 1.
Array ArrayOf(std::string_view name, const Column& column, Buffer<std::byte>& stored);
// The same for a column of vertices, whose labels may keep that width too.
Array ArrayOf(std::string_view name, const Schema& schema, const ColumnRequest& request,
              Buffer<std::byte>& stored);

struct ArraySet {
  std::vector<Array> arrays;
  // How many of the vertices or edges each hop added. For vertices, the seeds come first.
  std::vector<int64_t> counts;
};

struct ArrayOptions {
  std::vector<int64_t> fanouts;
  Layout layout = Layout::kSubgraph;
  // Gives each hop's `offsets` and `sources`, and labels for the seeds alone. Otherwise each
  // relation has one `edge_index`, in the order of the hops.
  bool compressed = false;
  // Without them there are only ids and edges.
  bool attributes = true;
  // Gives each sampled vertex one self-loop, and every edge the weight of `WeighForGcn`.
  bool gcn_norm = false;
};

// Attached to a batch, and partly made of its columns.
struct BatchArrays {
  // By type: `n_id`, `x` and `y`. The `n_id` of a text id is its vertex number.
  std::vector<ArraySet> vertices;
  // By relation or, if compressed, by hop. They include `edge_weight` and `edge_attr`.
  std::vector<ArraySet> edges;
  Array seed_ordinals;

  std::deque<Buffer<std::byte>> storage;
  size_t storage_used = 0;
  Buffer<Degree> degrees;
};

// Threads may share it.
class ArrayMaker {
 public:
  // The schema must outlive it.
  static absl::StatusOr<ArrayMaker> Create(const Schema& schema, ArrayOptions options);

  const Plan& plan() const { return plan_; }
  // Attaches `BatchArrays` to a batch of that plan.
  void Attach(Batch& batch) const;

 private:
  ArrayMaker(const Schema& schema, ArrayOptions options);

  void AddVertices(Batch& batch, BatchArrays& made) const;
  // Of the hops [first, end) of one relation.
  ArraySet JoinEdges(const Batch& batch, int relation, size_t first, size_t end,
                     BatchArrays& made) const;

  const Schema* schema_;
  ArrayOptions options_;
  Plan plan_;
  // Of the plan's columns, but for the degrees, and of its edge columns.
  std::vector<std::string_view> names_;
  std::vector<std::string_view> edge_names_;
};

}  // namespace khop
