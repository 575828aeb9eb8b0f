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
  // In place of its 64-bit integers, for times with fractions.
  bool holds_doubles = false;

  template <typename T>
  T* values() const {
    return reinterpret_cast<T*>(bytes->data());
  }
};

// From nanoseconds, in place.
void ToUserTimes(const Schema& schema, Array& times);

// A column's rows, with integers widened to 64 bits and times in the user's unit, in place. Only
// features keep a width of 1.
Array ArrayOf(std::string_view name, const Schema& schema, const Column& column,
              Buffer<std::byte>& stored);
// The same for a column of vertices, whose labels may keep that width too.
Array ArrayOf(std::string_view name, const Schema& schema, const ColumnRequest& request,
              Buffer<std::byte>& stored);

struct ArraySet {
  std::vector<Array> arrays;
  // How many of the vertices or edges each hop added. For vertices, the seeds come first.
  std::vector<int64_t> counts;
};

struct ArrayOptions {
  // The maker adds the columns that the options below need.
  Plan plan{.layout = Layout::kSubgraph};
  // Gives each hop's `offsets` and `sources`, and labels for the seeds alone. Otherwise each
  // relation has one `edge_index`, in the order of the hops.
  bool compressed = false;
  // Without them there are only ids, edges and the plan's own edge columns.
  bool attributes = true;
  // Gives each sampled vertex one self-loop, and every edge the weight of `WeighForGcn`.
  bool gcn_norm = false;
  // The rest describes the seeds, of which an empty slice shows nothing.
  bool timed = false;
  // For edges as seeds: how many each pair has, and whether they come as triplets.
  int64_t negatives = 0;
  bool triplets = false;
};

// Attached to a batch, and partly made of its columns.
struct BatchArrays {
  // By type: `n_id`, `x`, `y`, `time` and `batch`. The `n_id` of a text id is its vertex number.
  std::vector<ArraySet> vertices;
  // By relation or, if compressed, by hop. They include `edge_weight`, `edge_attr`, `edge_time`
  // and `e_id`. An `edge_index` has the edges' true direction, whichever way they were followed.
  std::vector<ArraySet> edges;
  // `input_id`, the pairs' positions, and their times.
  std::vector<Array> seeds;

  std::deque<Buffer<std::byte>> storage;
  size_t storage_used = 0;
  Buffer<Degree> degrees;

  // Their values are not initialised.
  Buffer<std::byte>& TakeStorage(size_t bytes);
  Array NewIntegers(std::string_view name, int64_t rows, std::optional<int64_t> width = {});

  template <typename T>
    requires(sizeof(T) == sizeof(int64_t))
  Array CopyOf(std::string_view name, const Buffer<T>& values) {
    const Array copy = NewIntegers(name, std::ssize(values));
    std::ranges::copy(values, copy.values<T>());
    return copy;
  }
};

// PyG's name for a column of edges, or else its own.
std::string_view EdgeArrayName(std::string_view column);

// Threads may share it.
class ArrayMaker {
 public:
  // The schema must outlive it.
  static absl::StatusOr<ArrayMaker> Create(const Schema& schema, ArrayOptions options);

  const Plan& plan() const { return options_.plan; }
  // Attaches `BatchArrays` to a batch of that plan.
  void Attach(Batch& batch) const;

 private:
  ArrayMaker(const Schema& schema, ArrayOptions options);

  void AddVertices(Batch& batch, BatchArrays& made) const;
  // Of the hops [first, end) of one relation.
  ArraySet JoinEdges(const Batch& batch, int relation, size_t first, size_t end,
                     BatchArrays& made) const;
  void AddEdgeColumns(std::span<const std::vector<EdgeSet>> hops, int relation, BatchArrays& made,
                      ArraySet& set) const;

  const Schema* schema_;
  ArrayOptions options_;
  // Of the plan's columns, but for the degrees.
  std::vector<std::string_view> names_;
};

}  // namespace khop
