#include "client/negatives.h"

#include <numeric>

#include "base/random.h"
#include "client/user_ids.h"
#include "client/value_checks.h"

namespace khop {
namespace {

constexpr int64_t kMaxNegativesPerSource = 1 << 20;
constexpr size_t kMaxNegatives = size_t{1} << 31;
// A source that rules out 99% of the draws fails once in 10^18.
constexpr size_t kMaxAttempts = 4096;
// Bounds the memory of the rounds that make many attempts for each negative.
constexpr size_t kMaxAttemptsAtOnce = 1 << 16;

// Each negative is the first of its attempts to pass, however they are grouped into rounds.
class NegativeDraw {
 public:
  NegativeDraw(Router& router, const NegativeOptions& options, const NegativeQuery& query)
      : router_(router),
        options_(options),
        query_(query),
        relation_(router.schema().relations[query.relation]),
        table_(router.schema().types[relation_.destination_type].table),
        checks_times_(!query.times.empty() && vertices().FindColumn(kTimeColumn)) {}

  // Settles the negatives [first, first + out.size()).
  absl::Status Settle(size_t first, std::span<Vertex> out) {
    std::vector<size_t> open(out.size());
    std::ranges::iota(open, first);
    for (size_t made = 0, attempts = 1; !open.empty();) {
      if (made >= kMaxAttempts) return GiveUp(open, first, out);
      KHOP_RETURN_IF_ERROR(Attempt(open, made, attempts));
      const Vertex* next = drawn_.data();
      size_t kept = 0;
      for (const size_t negative : open) {
        const std::span own(std::exchange(next, next + attempts), attempts);
        const auto found = std::ranges::find_if(own, [](Vertex v) { return v != kNoVertex; });
        if (found == own.end()) open[kept++] = negative;
        if (found != own.end()) out[negative - first] = *found;
      }
      open.resize(kept);
      made += attempts;
      attempts = std::min(
          {4 * attempts, kMaxAttemptsAtOnce / std::max<size_t>(kept, 1), kMaxAttempts - made});
    }
    return absl::OkStatus();
  }

 private:
  const Table& vertices() const { return router_.schema().tables[table_]; }

  // Leaves the attempts in `drawn_`, with `kNoVertex` for those that fail.
  absl::Status Attempt(std::span<const size_t> open, size_t made, size_t attempts) {
    keys_.resize(open.size() * attempts);
    owners_.resize(keys_.size());
    uint64_t* keys = keys_.data();
    size_t* owners = owners_.data();
    const size_t count = options_.count;
    size_t owner = open.front() / count;
    for (const size_t negative : open) {
      // They ascend, so stepping spares a division.
      while (negative >= (owner + 1) * count) ++owner;
      const uint64_t key =
          Derive(query_.key, query_.first_position + owner, negative - owner * count);
      for (size_t i = made; i < made + attempts; ++i) {
        *keys++ = Derive(key, i);
        *owners++ = owner;
      }
    }
    KHOP_RETURN_IF_ERROR(Draw());
    Buffer<int64_t> times;
    if (checks_times_) {
      KHOP_ASSIGN_OR_RETURN(times, router_.Read<int64_t>(table_, kTimeColumn, drawn_));
    }
    if (options_.strict) KHOP_RETURN_IF_ERROR(RejectEdges());
    for (size_t i = 0; i < times.size(); ++i) {
      if (times[i] > query_.times[owners_[i]]) drawn_[i] = kNoVertex;
    }
    return absl::OkStatus();
  }

  absl::Status Draw() {
    const bool by_degree = options_.by == NegativeOdds::kDegree;
    const int64_t rows = router_.schema().tables[by_degree ? relation_.table : table_].rows();
    drawn_.resize(keys_.size());
    for (size_t i = 0; i < keys_.size(); ++i)
      drawn_[i] = static_cast<Row>(ScaleBelow(keys_[i], rows));
    if (by_degree) {
      // A reverse stores the destinations, which otherwise take a search.
      KHOP_ASSIGN_OR_RETURN(drawn_, relation_.reverse
                                        ? router_.ReadSources(*relation_.reverse, drawn_)
                                        : router_.ReadDestinations(query_.relation, drawn_));
    }
    if (options_.by != NegativeOdds::kWeight) return absl::OkStatus();
    KHOP_ASSIGN_OR_RETURN(const auto aliases,
                          router_.Read<Alias>(table_, kWeightAliasColumn, drawn_));
    for (size_t i = 0; i < keys_.size(); ++i) {
      const auto point = static_cast<int64_t>(ScaleBelow(Derive(keys_[i], 0), Alias::kAlways));
      drawn_[i] = point < aliases[i].threshold ? drawn_[i] : aliases[i].other;
    }
    return CheckVertices(router_.schema(), relation_.destination_type, drawn_);
  }

  absl::Status RejectEdges() {
    Buffer<Vertex> sources(drawn_.size());
    for (size_t i = 0; i < sources.size(); ++i) sources[i] = query_.sources[owners_[i]];
    Buffer<int64_t> offsets;
    SampleQuery edges{
        .spec = {.relation = query_.relation, .fanout = 1, .strategy = Strategy::kFromPartner},
        .vertices = drawn_,
        .offsets = &offsets,
        .each = {.partners = sources}};
    // Asked the other way round, all of a source's negatives read the same list.
    if (relation_.reverse) {
      edges.spec.relation = *relation_.reverse;
      std::swap(edges.vertices, edges.each.partners);
    }
    KHOP_RETURN_IF_ERROR(router_.Sample({&edges, 1}));
    const bool has_one_type = relation_.source_type == relation_.destination_type;
    for (size_t i = 0; i < drawn_.size(); ++i) {
      if (offsets[i + 1] > offsets[i] || (has_one_type && drawn_[i] == sources[i]) ||
          (!query_.targets.empty() && drawn_[i] == query_.targets[owners_[i]])) {
        drawn_[i] = kNoVertex;
      }
    }
    return absl::OkStatus();
  }

  // The first pairs of a growing graph have next to nothing to draw from, which must not end an
  // epoch. Their target is a draw that could have come.
  absl::Status GiveUp(std::span<const size_t> open, size_t first, std::span<Vertex> out) const {
    if (!options_.strict && !query_.targets.empty()) {
      for (const size_t each : open) out[each - first] = query_.targets[each / options_.count];
      return absl::OkStatus();
    }
    const std::span<const Vertex> source = query_.sources.subspan(open[0] / options_.count, 1);
    KHOP_ASSIGN_OR_RETURN(const auto ids, ReadIds(router_, relation_.source_type, source));
    return Invalid("found no negative for the source ", ids.front(), " in ", kMaxAttempts,
                   " draws, all of which were", options_.strict ? " among its neighbours" : "",
                   options_.strict && checks_times_ ? " or" : "",
                   checks_times_ ? " later than its time" : "", "; leave it out",
                   options_.strict ? ", or do not ask for strict negatives" : "");
  }

  Router& router_;
  const NegativeOptions& options_;
  const NegativeQuery& query_;
  const Relation& relation_;
  int table_;
  bool checks_times_;
  // By attempt. An owner is an index into the query's sources.
  Buffer<uint64_t> keys_;
  Buffer<size_t> owners_;
  Buffer<Vertex> drawn_;
};

}  // namespace

absl::Status CheckNegatives(const Schema& schema, int relation, const NegativeOptions& options) {
  KHOP_RETURN_IF_ERROR(schema.Along(relation, Direction::kIncoming).status());
  if (options.count < 0 || options.count > kMaxNegativesPerSource) {
    return Invalid("a source takes from 0 to ", kMaxNegativesPerSource, " negatives, not ",
                   options.count);
  }
  if (options.count == 0) return absl::OkStatus();
  const Relation& stored = schema.relations[relation];
  const VertexType& type = schema.types[stored.destination_type];
  const Table& vertices = schema.tables[type.table];
  const auto refuse = [&](std::string_view why) {
    return Invalid("cannot draw negatives of the type '", type.name, "' by `",
                   kNegativeOddsNames[std::to_underlying(options.by)], "`: ", why);
  };
  if (vertices.rows() == 0) return refuse("it has no vertices");
  if (options.by == NegativeOdds::kDegree && schema.tables[stored.table].rows() == 0) {
    return refuse("the relation has no edges");
  }
  if (options.by != NegativeOdds::kWeight || vertices.FindColumn(kWeightAliasColumn)) {
    return absl::OkStatus();
  }
  if (type.has_unfit_weights) return refuse("a weight is negative or not finite, or all are 0");
  return refuse(vertices.FindColumn(kWeightColumn)
                    ? "it was stored before khop 0.5; import the graph again"
                    : "it has no weights; import it with --node-weight");
}

absl::StatusOr<Buffer<Vertex>> DrawNegatives(Router& router, const NegativeOptions& options,
                                             const NegativeQuery& query) {
  KHOP_RETURN_IF_ERROR(CheckNegatives(router.schema(), query.relation, options));
  const size_t total = query.sources.size() * options.count;
  if (total > kMaxNegatives) {
    return Invalid("cannot draw ", total, " negatives at once; the limit is ", kMaxNegatives);
  }
  Buffer<Vertex> negatives(total);
  NegativeDraw draw(router, options, query);
  for (size_t done = 0; done < total; done += kMaxAttemptsAtOnce) {
    const size_t size = std::min(kMaxAttemptsAtOnce, total - done);
    KHOP_RETURN_IF_ERROR(draw.Settle(done, std::span(negatives).subspan(done, size)));
  }
  return negatives;
}

}  // namespace khop
