#include "ingest/vertex_tables.h"

#include <algorithm>
#include <set>

#include "graph/text_ids.h"
#include "ingest/aliases.h"
#include "ingest/attribute_copiers.h"
#include "ingest/groups.h"

namespace khop {
namespace {

void AddIds(Blueprint& blueprint, int table, const InputVertices& type,
            const TypePlacement& placement) {
  blueprint.AddColumn<UserId>(table, Named(kIdColumn), [&](int chunk, UserId* out) {
    for (const InputRow row : placement.RowsIn(chunk)) *out++ = type.ids[row];
  });
}

int AddTextIds(Blueprint& blueprint, int table, const InputVertices& type,
               const TypePlacement& placement) {
  const int words = blueprint.AddTable("text:" + type.name, [&](int chunk) {
    size_t count = 0;
    for (const InputRow row : placement.RowsIn(chunk)) count += WordsFor(type.texts[row].size());
    return count;
  });
  blueprint.AddColumn<char>(words, Named(kTextColumn), [&](int chunk, char* out) {
    for (const InputRow row : placement.RowsIn(chunk)) {
      std::ranges::copy(type.texts[row], out);
      out += WordsFor(type.texts[row].size()) * sizeof(int64_t);
    }
  });
  blueprint.AddColumn<TextPlace>(
      table, Named(kTextPlaceColumn),
      [&, bounds = blueprint.schema().tables[words].bounds](int chunk, TextPlace* out) {
        int64_t first = bounds[chunk];
        for (const InputRow row : placement.RowsIn(chunk)) {
          *out++ = TextPlace(Row{first}, type.texts[row].size());
          first += WordsFor(type.texts[row].size());
        }
      });
  return words;
}

int AddIdIndex(Blueprint& blueprint, const InputVertices& type, const TypePlacement& placement) {
  Array<uint32_t> chunks(type.ids.size());
  std::ranges::transform(type.ids, chunks.begin(),
                         [&](UserId id) { return IndexChunkOf(id, blueprint.chunks()); });
  const auto shares = std::make_shared<Groups>(chunks, blueprint.chunks());
  const int table =
      blueprint.AddTable("index:" + type.name, [&](int chunk) { return shares->Of(chunk).size(); });
  const int ids = blueprint.AddColumn(table, Named(kIdColumn));
  const int vertices = blueprint.AddColumn(table, Named(kVertexColumn));
  blueprint.AddFiller([=, &type, &placement](int chunk, ChunkDraft& draft) {
    using Entry = std::pair<UserId, Vertex>;
    std::vector<Entry> entries;
    for (const InputRow row : shares->Of(chunk)) {
      entries.emplace_back(type.ids[row], Vertex{placement.numbers[row]});
    }
    if (!std::ranges::is_sorted(entries)) std::ranges::sort(entries);
    std::ranges::transform(entries, draft.Section<UserId>(table, ids).begin(), &Entry::first);
    std::ranges::transform(entries, draft.Section<Vertex>(table, vertices).begin(), &Entry::second);
  });
  return table;
}

Split AddSplit(Blueprint& blueprint, const InputVertices& type, const TypePlacement& placement,
               SplitIndex split) {
  const auto is_member = [&type, split](InputRow row) { return type.splits[row] == split; };
  const std::string name(kSplitNames[split]);
  const int table = blueprint.AddTable(absl::StrCat(name, ":", type.name), [&](int chunk) {
    return std::ranges::count_if(placement.RowsIn(chunk), is_member);
  });
  blueprint.AddColumn<Vertex>(table, Named(kVertexColumn),
                              [&placement, is_member](int chunk, Vertex* out) {
                                for (const InputRow row : placement.RowsIn(chunk)) {
                                  if (is_member(row)) *out++ = Vertex{placement.numbers[row]};
                                }
                              });
  return {name, table};
}

// Returns false if the weights allow no draw.
bool AddAliases(Blueprint& blueprint, int table, std::span<const float> weights,
                const TypePlacement& placement) {
  const auto aliases = std::make_shared<Array<Alias>>(BuildAliases(weights, placement.rows));
  if (aliases->empty()) return false;
  blueprint.AddColumn<Alias>(table, Named(kWeightAliasColumn, Dtype::kInt64, 2),
                             [aliases, &placement](int chunk, Alias* out) {
                               std::copy_n(aliases->data() + placement.bounds[chunk],
                                           placement.RowsIn(chunk).size(), out);
                             });
  return true;
}

}  // namespace

void AddVertexType(Blueprint& blueprint, const InputVertices& type, const TypePlacement& placement,
                   Dtype feature_type) {
  const int table = blueprint.AddTable("vertices:" + type.name,
                                       [&](int chunk) { return placement.RowsIn(chunk).size(); });
  VertexType stored{.name = type.name,
                    .table = table,
                    .classes = type.classes,
                    .labels_as_column = type.labels_as_column};
  const std::vector<FeatureName>& names = type.attributes.features.names;
  if (std::set(names.begin(), names.end()).size() == names.size() &&
      !std::ranges::contains(names, "", &FeatureName::column)) {
    stored.feature_names = names;
  }
  if (type.texts.empty()) {
    AddIds(blueprint, table, type, placement);
  } else {
    stored.text_table = AddTextIds(blueprint, table, type, placement);
  }
  auto copiers = AddAttributes<InputRow>(blueprint, table, type.attributes, feature_type);
  copiers.push_back(
      AddValues<InputRow>(blueprint, table, Named(kLabelColumn, Dtype::kInt32), type.labels));
  copiers.push_back(AddValues<InputRow>(blueprint, table,
                                        Named(kTargetsColumn, Dtype::kFloat32, type.targets.width),
                                        type.targets.values));
  blueprint.AddFiller([copiers, &placement](int chunk, ChunkDraft& draft) {
    for (const Copier<InputRow>& copy : copiers) {
      if (copy) copy(placement.RowsIn(chunk), draft);
    }
  });
  if (!type.attributes.weights.empty()) {
    stored.has_unfit_weights = !AddAliases(blueprint, table, type.attributes.weights, placement);
  }
  stored.id_index_table = AddIdIndex(blueprint, type, placement);
  for (SplitIndex split = 0; split < SplitIndex{kSplitNames.size()}; ++split) {
    if (!std::ranges::contains(type.splits, split)) continue;
    stored.splits.push_back(AddSplit(blueprint, type, placement, split));
  }
  blueprint.schema().types.push_back(std::move(stored));
}

}  // namespace khop
