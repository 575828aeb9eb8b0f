#include "client/seed_arrays.h"

#include <algorithm>

namespace khop {
namespace {

// The times of this rank's seeds or pairs, so many times over.
Array TimesOf(std::string_view name, const Schema& schema, const Batch& batch, int64_t repeats,
              BatchArrays& made) {
  const std::span<const int64_t> times(batch.trees.times.data(), batch.seed_ordinals.size());
  Array array = made.NewIntegers(name, repeats * std::ssize(times));
  int64_t* out = array.values<int64_t>();
  for (int64_t i = 0; i < repeats; ++i) out = std::ranges::copy(times, out).out;
  ToUserTimes(schema, array);
  return array;
}

// The pairs, then each one's first negative, then each one's second, and so on.
Array LabelledPairs(const Links& links, int64_t negatives, BatchArrays& made) {
  const int64_t pairs = std::ssize(links.sources);
  const Array array = made.NewIntegers("edge_label_index", 2, pairs * (1 + negatives));
  int64_t* out = array.values<int64_t>();
  for (int64_t round = 0; round <= negatives; ++round) {
    out = std::ranges::transform(links.sources, out, Number<Position>).out;
  }
  out = std::ranges::transform(links.destinations, out, Number<Position>).out;
  for (int64_t round = 0; round < negatives; ++round) {
    for (int64_t pair = 0; pair < pairs; ++pair) {
      *out++ = Number(links.negatives[pair * negatives + round]);
    }
  }
  return array;
}

void AddTriplets(const Links& links, int64_t negatives, BatchArrays& made) {
  const auto add = [&](std::string_view name, const Buffer<Position>& positions, int64_t width) {
    made.seeds.push_back(made.NewIntegers(name, std::ssize(links.sources),
                                          width == 1 ? std::nullopt : std::optional(width)));
    std::ranges::transform(positions, made.seeds.back().values<int64_t>(), Number<Position>);
  };
  add("src_index", links.sources, 1);
  add("dst_pos_index", links.destinations, 1);
  add("dst_neg_index", links.negatives, negatives);
}

}  // namespace

void AddSeedArrays(const Schema& schema, const ArrayOptions& options, const Batch& batch,
                   BatchArrays& made) {
  made.seeds.assign(1, made.CopyOf("input_id", batch.seed_ordinals));
  const bool has_labelled_pairs = batch.links.relation && !options.triplets;
  if (has_labelled_pairs) {
    made.seeds.push_back(LabelledPairs(batch.links, options.negatives, made));
  } else if (batch.links.relation) {
    AddTriplets(batch.links, options.negatives, made);
  }
  if (!options.timed) return;
  made.seeds.push_back(has_labelled_pairs
                           ? TimesOf("edge_label_time", schema, batch, 1 + options.negatives, made)
                           : TimesOf("seed_time", schema, batch, 1, made));
}

Array OwnersOf(const VertexSet& set, const Batch& batch, BatchArrays& made) {
  const Array array = made.NewIntegers("batch", std::ssize(set.trees));
  const auto seeds = static_cast<uint32_t>(batch.seed_ordinals.size());
  if (!batch.links.relation || seeds == 0) {
    std::ranges::copy(set.trees, array.values<int64_t>());
    return array;
  }
  std::vector<uint32_t> pair_of_tree;
  pair_of_tree.reserve(batch.trees.contexts.size());
  for (uint32_t tree = 0; tree < 2 * seeds; ++tree) pair_of_tree.push_back(tree % seeds);
  for (uint32_t pair = 0; pair < seeds; ++pair) {
    pair_of_tree.insert(pair_of_tree.end(), batch.links.negatives.size() / seeds, pair);
  }
  std::ranges::transform(set.trees, array.values<int64_t>(),
                         [&](uint32_t tree) { return pair_of_tree[tree]; });
  return array;
}

}  // namespace khop
