#include "client/node2vec.h"

#include <algorithm>
#include <numeric>

#include "base/random.h"
#include "client/edge_blocks.h"

namespace khop {
namespace {

// Proposals for each walker, round by round. They grow, so that the last few walkers take few round
// trips. With p = 1/4 and q = 4, one step in ten thousand gets past them.
constexpr auto kProposals = std::to_array<int64_t>({1, 2, 4, 8, 16, 32, 32, 48});

constexpr Vertex kUnsettled{-2};

enum class Draw : uint8_t { kProposal, kVerdict, kExact };

}  // namespace

Node2Vec::Node2Vec(Router& router, double p, double q)
    : router_(router),
      back_(std::min({p, 1.0, q}) / p),
      near_(std::min({p, 1.0, q})),
      far_(std::min({p, 1.0, q}) / q) {}

absl::Status Node2Vec::Questions::Ask(Router& router, int relation) {
  SampleQuery query{.spec = {.relation = relation, .fanout = 1, .strategy = Strategy::kFromPartner},
                    .vertices = vertices,
                    .offsets = &offsets,
                    .each = {.partners = partners}};
  return router.Sample({&query, 1});
}

absl::Status Node2Vec::Step(const SampleSpec& plain, const Walkers& walkers,
                            std::span<Vertex> next) {
  const auto copy = [](auto from, auto& to) {
    to.clear();
    to.append(from);
  };
  copy(walkers.positions, positions_);
  copy(walkers.before, before_);
  copy(walkers.here, here_);
  open_.resize(here_.size());
  std::ranges::iota(open_, 0);
  for (size_t round = 0; round < kProposals.size() && !open_.empty(); ++round) {
    SampleSpec spec = plain;
    spec.fanout = kProposals[round];
    spec.key = Derive(plain.key, Draw::kProposal, round);
    KHOP_RETURN_IF_ERROR(Propose(spec, Derive(plain.key, Draw::kVerdict, round), next));
    KeepUnsettled(next);
  }
  return ForEachBlock(router_, {.relation = plain.relation}, here_, here_.size(),
                      [&](RowRun block) { return WeighAll(plain, block, next); });
}

// Each walker takes the first of its proposals that passes.
absl::Status Node2Vec::Propose(const SampleSpec& spec, uint64_t key, std::span<Vertex> next) {
  SampleQuery query{.spec = spec, .vertices = here_, .offsets = &offsets_, .each = {positions_}};
  KHOP_RETURN_IF_ERROR(router_.Sample({&query, 1}));
  Judge(key, query.Joined(joined_), next);
  if (askers_.empty()) return absl::OkStatus();
  KHOP_RETURN_IF_ERROR(questions_.Ask(router_, spec.relation));
  // Backwards, so that a walker's earliest wins.
  for (size_t i = askers_.size(); i-- > 0;) {
    const bool passes = questions_.HasEdge(i) == (near_ > far_);
    next[askers_[i]] = passes ? questions_.vertices[i] : next[askers_[i]];
  }
  return absl::OkStatus();
}

// Notes each walker's first proposal that passes for sure, and the questions about those before it
// that pass only with the larger of the two biases.
void Node2Vec::Judge(uint64_t key, std::span<const Vertex> proposals, std::span<Vertex> next) {
  const auto [lower, higher] = std::minmax(near_, far_);
  const auto resize = [&](size_t size) {
    askers_.resize(size);
    questions_.vertices.resize(size);
    questions_.partners.resize(size);
  };
  resize(proposals.size());
  size_t asked = 0;
  for (size_t i = 0; i < open_.size(); ++i) {
    const Vertex before = before_[i];
    Vertex taken = offsets_[i] == offsets_[i + 1] ? kNoVertex : kUnsettled;
    RandomStream draws(Derive(key, positions_[i]));
    for (int64_t at = offsets_[i]; at < offsets_[i + 1] && taken == kUnsettled; ++at) {
      const Vertex proposal = proposals[at];
      const double point = before == kNoVertex ? 0 : draws.Unit();
      const bool passes = point < (proposal == before ? back_ : lower);
      taken = passes ? proposal : kUnsettled;
      askers_[asked] = open_[i];
      questions_.vertices[asked] = proposal;
      questions_.partners[asked] = before;
      asked += !passes && proposal != before && point < higher ? 1 : 0;
    }
    next[open_[i]] = taken;
  }
  resize(asked);
}

void Node2Vec::KeepUnsettled(std::span<const Vertex> next) {
  size_t kept = 0;
  for (size_t i = 0; i < open_.size(); ++i) {
    open_[kept] = open_[i];
    positions_[kept] = positions_[i];
    before_[kept] = before_[i];
    here_[kept] = here_[i];
    kept += next[open_[i]] == kUnsettled ? 1 : 0;
  }
  open_.resize(kept);
  positions_.resize(kept);
  before_.resize(kept);
  here_.resize(kept);
}

absl::Status Node2Vec::WeighAll(const SampleSpec& plain, RowRun block, std::span<Vertex> next) {
  const bool is_weighted = plain.strategy == Strategy::kWeight;
  SampleQuery query{.spec = {.relation = plain.relation, .with_edge_rows = is_weighted},
                    .vertices = std::span(here_).subspan(block.begin, block.size),
                    .offsets = &offsets_,
                    .edge_rows = &edge_rows_};
  KHOP_RETURN_IF_ERROR(router_.Sample({&query, 1}));
  Buffer<Vertex>& ends = questions_.vertices;
  ends.clear();
  for (const std::span<const Vertex> piece : query.pieces) ends.append(piece);
  questions_.partners.clear();
  for (size_t i = 0; i < block.size; ++i) {
    const size_t degree = offsets_[i + 1] - offsets_[i];
    std::fill_n(questions_.partners.extend(degree), degree, before_[block.begin + i]);
  }
  const bool asks = near_ != far_;
  if (asks) KHOP_RETURN_IF_ERROR(questions_.Ask(router_, plain.relation));
  Buffer<float> weights(ends.size(), 1);
  if (is_weighted) {
    const int table = router_.schema().StoredRelation(plain.relation).table;
    KHOP_ASSIGN_OR_RETURN(weights, router_.Read<float>(table, kWeightColumn, edge_rows_));
  }
  const auto odds_of = [&](int64_t edge) {
    if (ends[edge] == questions_.partners[edge]) return weights[edge] * back_;
    return weights[edge] * (asks && questions_.HasEdge(edge) ? near_ : far_);
  };
  for (size_t i = 0; i < block.size; ++i) {
    double total = 0;
    for (int64_t edge = offsets_[i]; edge < offsets_[i + 1]; ++edge) total += odds_of(edge);
    RandomStream draws(Derive(plain.key, Draw::kExact, positions_[block.begin + i]));
    const double point = draws.Unit() * total;
    Vertex& taken = next[open_[block.begin + i]] = kNoVertex;
    double sum = 0;
    for (int64_t edge = offsets_[i]; edge < offsets_[i + 1] && sum <= point; ++edge) {
      sum += odds_of(edge);
      taken = ends[edge];
    }
  }
  return absl::OkStatus();
}

}  // namespace khop
