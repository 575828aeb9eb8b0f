#include "client/walks.h"

#include <algorithm>
#include <numeric>

#include "client/node2vec.h"
#include "client/plan.h"
#include "client/value_checks.h"

namespace khop {
namespace {

constexpr size_t kMaxEntries = size_t{1} << 40;
// Within these, no product of a bias and a weight is lost.
constexpr double kMinBias = 1e-100;
constexpr double kMaxBias = 1e100;
// So many walk in lockstep. A mapped graph's stay in the cache, and a server's are worth a round
// trip.
constexpr size_t kMappedWalkers = 1 << 12;
constexpr size_t kRemoteWalkers = 1 << 16;

enum class Draw : uint8_t { kStep, kRestart };

bool IsBiased(const WalkOptions& options) { return options.p != 1 || options.q != 1; }

absl::Status CheckNumbers(const WalkOptions& options, size_t walks) {
  if (options.length < 0 || options.length > kMaxWalkLength) {
    return Invalid("a walk has from 0 to ", kMaxWalkLength, " steps, not ", options.length);
  }
  if (walks > kMaxEntries / (options.length + 1)) {
    return Invalid("cannot make ", walks, " walks of ", options.length,
                   " steps at once; split them");
  }
  for (const double bias : {options.p, options.q}) {
    if (bias >= kMinBias && bias <= kMaxBias) continue;
    return Invalid("p and q lie between ", kMinBias, " and ", kMaxBias, ", and ", bias,
                   " does not");
  }
  if (options.restart >= 0 && options.restart <= 1) return absl::OkStatus();
  return Invalid("the chance of a restart is from 0 to 1, not ", options.restart);
}

absl::StatusOr<std::vector<int>> PathOf(const Schema& schema, const WalkOptions& options) {
  if (options.type < 0 || options.type >= schema.types.size()) {
    return Invalid("the graph has no vertex type number ", options.type);
  }
  if (!options.path.empty()) return options.path;
  std::vector<int> path;
  for (int index = 0; index < schema.relations.size(); ++index) {
    const Relation& relation = schema.relations[index];
    if (relation.source_type == options.type && relation.destination_type == options.type) {
      path.push_back(index);
    }
  }
  if (path.size() == 1) return path;
  return Invalid(path.size(), " relations lead from the type '", schema.types[options.type].name,
                 "' to itself; give a meta-path");
}

// How to take each step of the path, but for the key.
absl::StatusOr<std::vector<SampleSpec>> StepsOf(const Schema& schema, const WalkOptions& options) {
  KHOP_ASSIGN_OR_RETURN(std::vector<int> path, PathOf(schema, options));
  std::vector<SampleSpec> steps;
  for (const int relation : path) {
    KHOP_ASSIGN_OR_RETURN(const int stored, schema.Along(relation, options.direction));
    steps.push_back({.relation = stored,
                     .fanout = 1,
                     .strategy = options.weighted ? Strategy::kWeight : Strategy::kUniform,
                     .with_replacement = true});
    KHOP_RETURN_IF_ERROR(CheckSpec(schema, steps.back()));
  }
  if (options.length > path.size()) path.push_back(path.front());
  KHOP_RETURN_IF_ERROR(CheckPath(schema, options.type, path, options.direction));
  const bool stays = std::ranges::count(path, path.front()) == path.size() &&
                     schema.relations[path.front()].FarType(options.direction) == options.type;
  if (stays || (!IsBiased(options) && options.restart == 0)) return steps;
  return Invalid(options.restart == 0 ? "p and q need" : "a restart needs",
                 " a walk along one relation, from a type to itself");
}

// Moves a group of walkers a step at a time.
class Walkers {
 public:
  Walkers(Router& router, const WalkOptions& options, std::span<const SampleSpec> steps,
          int64_t first_position, Walks& out)
      : router_(router),
        options_(options),
        steps_(steps),
        first_position_(first_position),
        out_(out),
        node2vec_(router, options.p, options.q) {}

  // Of the starts in `run`.
  absl::Status Walk(std::span<const Vertex> starts, RowRun run) {
    starts_ = starts;
    positions_.resize(run.size);
    std::ranges::iota(positions_, first_position_ + run.begin);
    before_.assign(IsBiased(options_) ? run.size : 0, kNoVertex);
    trail_.resize(run.size * out_.types.size());
    here_ = std::span(trail_).first(run.size);
    std::ranges::copy(starts.subspan(run.begin, run.size), here_.begin());
    columns_.assign({0, run.size});
    for (int64_t step = 1; step <= options_.length && !here_.empty(); ++step) {
      KHOP_RETURN_IF_ERROR(Move(step));
      columns_.push_back(columns_.back() + here_.size());
    }
    trail_.resize(columns_.back());
    if (options_.as_ids) KHOP_RETURN_IF_ERROR(NameTrail());
    WriteRows(run);
    return absl::OkStatus();
  }

 private:
  uint64_t KeyOf(Draw draw, int64_t step) const {
    return Derive(WalksKey(options_.seed), draw, step);
  }
  size_t WalkOf(size_t walker) const { return positions_[walker] - first_position_; }

  absl::Status Move(int64_t step) {
    SampleSpec spec = steps_[(step - 1) % steps_.size()];
    spec.key = KeyOf(Draw::kStep, step);
    const std::span next(here_.data() + here_.size(), here_.size());
    bool may_be_stuck = true;
    if (IsBiased(options_) && step > 1) {
      KHOP_RETURN_IF_ERROR(node2vec_.Step(spec, {positions_, before_, here_}, next));
    } else {
      KHOP_RETURN_IF_ERROR(StepFreely(spec, next));
      may_be_stuck = offsets_.back() < next.size();
    }
    std::copy_n(here_.begin(), before_.size(), before_.begin());
    here_ = next;
    if (options_.restart > 0) Restart(step);
    if (may_be_stuck) EndStuck(step);
    return absl::OkStatus();
  }

  // Gives `kNoVertex` for a walker at a dead end.
  absl::Status StepFreely(const SampleSpec& spec, std::span<Vertex> next) {
    SampleQuery query{.spec = spec, .vertices = here_, .offsets = &offsets_, .each = {positions_}};
    KHOP_RETURN_IF_ERROR(router_.Sample({&query, 1}));
    const std::span<const Vertex> drawn = query.Joined(joined_);
    if (drawn.size() == next.size()) {
      std::ranges::copy(drawn, next.begin());
      return absl::OkStatus();
    }
    for (size_t i = 0; i < next.size(); ++i) {
      next[i] = offsets_[i + 1] > offsets_[i] ? drawn[offsets_[i]] : kNoVertex;
    }
    return absl::OkStatus();
  }

  void Restart(int64_t step) {
    const uint64_t key = KeyOf(Draw::kRestart, step);
    const auto threshold = static_cast<uint64_t>(options_.restart * 0x1p63);
    // Listed first, since a branch on each draw would be mispredicted.
    restarting_.resize(here_.size());
    size_t count = 0;
    for (size_t i = 0; i < here_.size(); ++i) {
      restarting_[count] = i;
      count += Derive(key, positions_[i]) >> 1 < threshold ? 1 : 0;
    }
    for (const size_t i : std::span(restarting_).first(count)) {
      here_[i] = starts_[WalkOf(i)];
      if (!before_.empty()) before_[i] = kNoVertex;
    }
  }

  void EndStuck(int64_t length) {
    size_t kept = std::ranges::find(here_, kNoVertex) - here_.begin();
    for (size_t i = kept; i < here_.size(); ++i) {
      if (here_[i] == kNoVertex) {
        out_.lengths[WalkOf(i)] = length;
        continue;
      }
      if (!before_.empty()) before_[kept] = before_[i];
      here_[kept] = here_[i];
      positions_[kept++] = positions_[i];
    }
    here_ = here_.first(kept);
    positions_.resize(kept);
    if (!before_.empty()) before_.resize(kept);
  }

  // Replaces vertices by their integer ids, a run of columns of one type at a time.
  absl::Status NameTrail() {
    const size_t columns = columns_.size() - 1;
    joined_.resize(trail_.size());
    for (size_t first = 0, end = 0; first < columns; first = end) {
      while (end < columns && out_.types[end] == out_.types[first]) ++end;
      const VertexType& type = router_.schema().types[out_.types[first]];
      const std::span vertices(trail_.data() + columns_[first], trail_.data() + columns_[end]);
      Vertex* const named = joined_.data() + columns_[first];
      if (type.text_table) {
        std::ranges::copy(vertices, named);
        continue;
      }
      const GatherTarget ids{router_.schema().tables[type.table].ColumnIndex(kIdColumn),
                             sizeof(UserId), reinterpret_cast<std::byte*>(named)};
      KHOP_RETURN_IF_ERROR(router_.GatherInPieces({type.table, vertices, {ids}}));
    }
    trail_.swap(joined_);
    return absl::OkStatus();
  }

  // It uses up `columns_`.
  void WriteRows(RowRun run) {
    const size_t width = out_.types.size();
    const Vertex* const trail = trail_.data();
    size_t* const unread = columns_.data();
    for (size_t walk = run.begin; walk < run.begin + run.size; ++walk) {
      int64_t* const row = &out_.entries[walk * width];
      const size_t length = out_.lengths[walk];
      for (size_t i = 0; i < length; ++i) row[i] = Number(trail[unread[i]++]);
      std::fill(row + length, row + width, row[length - 1]);
    }
  }

  Router& router_;
  const WalkOptions& options_;
  std::span<const SampleSpec> steps_;
  int64_t first_position_;
  Walks& out_;
  Node2Vec node2vec_;
  std::span<const Vertex> starts_;
  // Step after step, where those were that still walked. Step i begins at `columns_[i]`.
  Buffer<Vertex> trail_;
  std::vector<size_t> columns_;
  // Of those that still walk. Only node2vec needs to know where they were before.
  std::span<Vertex> here_;
  Buffer<Vertex> before_;
  Buffer<int64_t> positions_;
  Buffer<size_t> restarting_;
  Buffer<int64_t> offsets_;
  Buffer<Vertex> joined_;
};

}  // namespace

absl::StatusOr<Walks> Walk(Router& router, const WalkOptions& options,
                           std::span<const Vertex> starts, int64_t first_position) {
  const Schema& schema = router.schema();
  KHOP_RETURN_IF_ERROR(CheckNumbers(options, starts.size()));
  KHOP_ASSIGN_OR_RETURN(const std::vector<SampleSpec> steps, StepsOf(schema, options));
  if (first_position < 0 || first_position > INT64_MAX - std::ssize(starts)) {
    return Invalid("walks cannot start at the position ", first_position);
  }
  if (!AreWithin(starts, {0, schema.VerticesOf(options.type).rows()})) {
    return Invalid("a start is no vertex of the type '", schema.types[options.type].name, "'");
  }
  Walks walks{.types = {options.type},
              .entries = Buffer<int64_t>(starts.size() * (options.length + 1)),
              .lengths = Buffer<int64_t>(starts.size(), options.length + 1)};
  for (int64_t step = 0; step < options.length; ++step) {
    walks.types.push_back(schema.StoredRelation(steps[step % steps.size()].relation).source_type);
  }
  Walkers walkers(router, options, steps, first_position, walks);
  const size_t at_once = router.client().has_remote_shards() ? kRemoteWalkers : kMappedWalkers;
  for (size_t done = 0; done < starts.size(); done += at_once) {
    KHOP_RETURN_IF_ERROR(walkers.Walk(starts, {done, std::min(at_once, starts.size() - done)}));
  }
  return walks;
}

}  // namespace khop
