#include "ingest/readers/drawn_splits.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "base/random.h"

namespace khop {
namespace {

constexpr std::array<double, 3> kDefaultFractions = {0.8, 0.1, 0.1};
constexpr int64_t kBeyond = std::numeric_limits<int64_t>::max();

// Split s takes the keys below `cuts[s]` that no earlier one takes, so equal keys stay together.
using Cuts = std::array<int64_t, 3>;

Cuts CutAtFractions(Array<int64_t> keys, const std::array<double, 3>& fractions) {
  Cuts cuts{};
  double share = 0;
  for (size_t split = 0; split < cuts.size(); ++split) {
    const size_t count =
        std::llround((share += fractions[split]) * static_cast<double>(keys.size()));
    if (count < keys.size()) std::ranges::nth_element(keys, &keys[count]);
    cuts[split] = count < keys.size() ? keys[count] : kBeyond;
  }
  return cuts;
}

absl::StatusOr<Cuts> CutAtTimes(const VertexSource& source) {
  Cuts cuts = {0, 0, kBeyond};
  for (size_t i = 0; i < 2; ++i) {
    const absl::StatusOr<int64_t> time = ParseTime(source.split_at[i], source, false);
    KHOP_RETURN_IF_ERROR(Within(time.status(), "--split-at"));
    cuts[i] = *time;
  }
  if (cuts[0] > cuts[1]) return Invalid("--split-at: validation begins after test");
  return cuts;
}

void NoteUnlabelled(const InputVertices& vertices, Words& notes) {
  size_t count = 0;
  for (InputRow row = 0; vertices.has_labels() && row < vertices.splits.size(); ++row) {
    count += vertices.splits[row] != kNoSplit && !vertices.IsLabelled(row) ? 1 : 0;
  }
  if (count > 0)
    notes.push_back(
        absl::StrCat(vertices.name, ": ", count,
                     " in the splits have no label, and will not count in training or scores"));
}

}  // namespace

absl::Status DrawSplits(const VertexSource& source, bool is_alone, InputVertices& vertices,
                        Words& notes) {
  if (!vertices.splits.empty()) {
    NoteUnlabelled(vertices, notes);
    return source.draws_splits() ? Invalid("the files give the splits of ", source.name,
                                           ", and the flags draw them too; choose one")
                                 : absl::OkStatus();
  }
  const Array<int64_t>& times = vertices.attributes.times;
  const bool by_time = source.split_by_time || !source.split_at.empty();
  if (!vertices.has_labels() && !is_alone && (by_time ? times.empty() : !source.split_fractions))
    return absl::OkStatus();
  if (by_time && times.empty())
    return Invalid("a split by time needs the time of each ", source.name,
                   "; name its column with --node-time");
  const auto takes_part = [&](InputRow row) {
    return !vertices.has_labels() || vertices.IsLabelled(row);
  };
  const auto key_of = [&](InputRow row) {
    return by_time ? times[row]
                   : static_cast<int64_t>(Derive(Mix(source.split_seed), vertices.ids[row]) >> 1);
  };
  Array<int64_t> keys;
  for (InputRow row = 0; row < vertices.ids.size(); ++row) {
    if (!takes_part(row)) continue;
    if (key_of(row) == kNoTime)
      return Invalid("the ", source.name, " ", Quoted(vertices.IdOf(row)),
                     " has no time to be split by");
    keys.push_back(key_of(row));
  }
  const std::array fractions = source.split_fractions.value_or(kDefaultFractions);
  KHOP_ASSIGN_OR_RETURN(const Cuts cuts, source.split_at.empty()
                                             ? CutAtFractions(std::move(keys), fractions)
                                             : CutAtTimes(source));
  vertices.splits.assign(vertices.ids.size(), kNoSplit);
  for (InputRow row = 0; row < vertices.ids.size(); ++row) {
    const size_t split = std::ranges::upper_bound(cuts, key_of(row)) - cuts.begin();
    if (takes_part(row) && split < cuts.size())
      vertices.splits[row] = static_cast<SplitIndex>(split);
  }
  for (SplitIndex split = 0; !source.split_at.empty() && split < SplitIndex{cuts.size()}; ++split) {
    if (std::ranges::contains(vertices.splits, split) ||
        (split > 0 && cuts[split] == cuts[split - 1]))
      continue;
    return Invalid("--split-at leaves no ", source.name, " in ", kSplitNames[split],
                   "; check its times, and --time-unit or --time-format");
  }
  const std::string how = source.split_at.empty()
                              ? "--split-fractions " + absl::StrJoin(fractions, ",")
                              : "--split-at " + absl::StrJoin(source.split_at, ",");
  notes.push_back(absl::StrCat(source.name, ": ",
                               source.draws_splits() ? "" : "no split is given, so ", "the ",
                               vertices.has_labels() ? "labelled " : "", "vertices are split ",
                               by_time ? "by time" : "at random", ", with ", how));
  return absl::OkStatus();
}

}  // namespace khop
