#include "ingest/stored_tables.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <limits>
#include <set>

#include "graph/text_ids.h"
#include "ingest/groups.h"
#include "ingest/halves.h"

namespace khop {
namespace {

// Writes the values of some of the input's rows to a chunk's section.
template <typename Index>
using Copier = std::function<void(std::span<const Index> rows, ChunkDraft& draft)>;

template <typename Index, typename T>
Copier<Index> AddValues(Blueprint& blueprint, int table, const Column& column,
                        const Array<T>& values) {
  if (values.empty()) return nullptr;
  const int index = blueprint.AddColumn(table, column);
  return [=, &values, width = column.width](std::span<const Index> rows, ChunkDraft& draft) {
    if constexpr (std::is_same_v<T, float>) {
      if (column.type != Dtype::kFloat32) {
        uint16_t* out = draft.Section<uint16_t>(table, index).data();
        for (const Index row : rows) {
          RoundToHalves(std::span(values).subspan(row * width, width), column.type, out);
          out += width;
        }
        return;
      }
    }
    T* out = draft.Section<T>(table, index).data();
    for (const Index row : rows) out = std::copy_n(values.data() + row * width, width, out);
  };
}

Column Named(std::string_view name, Dtype type = Dtype::kInt64, int64_t width = 1) {
  return {std::string(name), type, width};
}

template <typename Index>
std::vector<Copier<Index>> AddAttributes(Blueprint& blueprint, int table, const Attributes& of,
                                         Dtype feature_type) {
  return {
      AddValues<Index>(blueprint, table, Named(kFeaturesColumn, feature_type, of.features.width),
                       of.features.values),
      AddValues<Index>(blueprint, table, Named(kWeightColumn, Dtype::kFloat32), of.weights),
      AddValues<Index>(blueprint, table, Named(kTimeColumn), of.times)};
}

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

template <typename Word>
void AddBareEdges(Blueprint& blueprint, int table, const Column& source, const IncomingEdges& edges,
                  const TypePlacement& from, const TypePlacement& to) {
  blueprint.AddColumn<Word>(table, source, [&](int chunk, Word* out) {
    // Three passes, so that the cache misses of each overlap.
    constexpr size_t kAhead = 8;
    const std::span<const InputRow> rows = to.RowsIn(chunk);
    Word* end = out;
    for (size_t i = 0; i < rows.size(); ++i) {
      const auto* const ahead = edges.Of(rows[std::min(i + kAhead, rows.size() - 1)]).data();
      if (ahead != nullptr) Prefetch(ahead, 2 * kCacheLineBytes);
      end = std::ranges::copy(edges.Of(rows[i]), end).out;
    }
    for (Word& vertex : std::span(out, end)) vertex = from.numbers[vertex];
    for (const InputRow row : rows) {
      const size_t size = edges.Of(row).size();
      if (size > 1) hwy::VQSort(out, size, hwy::SortAscending());
      out += size;
    }
  });
}

template <typename Word>
void AddAttributedEdges(Blueprint& blueprint, int table, const Column& source,
                        const IncomingEdges& edges, const TypePlacement& from,
                        const TypePlacement& to, Dtype feature_type) {
  const int sources = blueprint.AddColumn(table, source);
  const auto copiers = AddAttributes<uint64_t>(blueprint, table, edges.attributes(), feature_type);
  blueprint.AddFiller([=, &edges, &from, &to](int chunk, ChunkDraft& draft) {
    const Array<int64_t>& times = edges.attributes().times;
    Word* out = draft.Section<Word>(table, sources).data();
    std::vector<uint64_t> attribute_rows;
    std::vector<std::tuple<int64_t, Word, uint64_t>> list;
    for (const InputRow row : to.RowsIn(chunk)) {
      list.clear();
      for (uint64_t edge = edges.offsets()[row]; edge < edges.offsets()[row + 1]; ++edge) {
        list.emplace_back(times.empty() ? 0 : times[edges.attribute_rows()[edge]],
                          from.numbers[edges.sources()[edge]], edge);
      }
      std::ranges::sort(list);
      for (const auto& [time, number, edge] : list) {
        *out++ = number;
        attribute_rows.push_back(edges.attribute_rows()[edge]);
      }
    }
    for (const Copier<uint64_t>& copy : copiers) {
      if (copy) copy(attribute_rows, draft);
    }
  });
}

template <typename Word>
void AddEdgeColumns(Blueprint& blueprint, const Relation& relation, const IncomingEdges& edges,
                    const TypePlacement& from, const TypePlacement& to, Dtype feature_type) {
  const Dtype word = sizeof(Word) == 4 ? Dtype::kUint32 : Dtype::kInt64;
  const int vertices = blueprint.schema().types[relation.destination_type].table;
  blueprint.AddColumn<Word>(vertices, {relation.EndsColumn(), word}, [&](int chunk, Word* out) {
    Word end = 0;
    for (const InputRow row : to.RowsIn(chunk)) *out++ = end += edges.Of(row).size();
  });
  blueprint.AddColumn<Word>(vertices, {relation.DegreeColumn(), word}, [&](int chunk, Word* out) {
    const bool has_loops = edges.census().self_loops > 0;
    for (const InputRow row : to.RowsIn(chunk)) {
      const size_t loops = has_loops ? std::ranges::equal_range(edges.Of(row), row).size() : 0;
      *out++ = edges.Of(row).size() - loops;
    }
  });
  const Column source = Named(kSourceColumn, word);
  if (edges.attributes().empty()) {
    AddBareEdges<Word>(blueprint, relation.table, source, edges, from, to);
  } else {
    AddAttributedEdges<Word>(blueprint, relation.table, source, edges, from, to, feature_type);
  }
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
  stored.id_index_table = AddIdIndex(blueprint, type, placement);
  for (SplitIndex split = 0; split < SplitIndex{kSplitNames.size()}; ++split) {
    if (!std::ranges::contains(type.splits, split)) continue;
    stored.splits.push_back(AddSplit(blueprint, type, placement, split));
  }
  blueprint.schema().types.push_back(std::move(stored));
}

void AddRelation(Blueprint& blueprint, const IncomingEdges& edges,
                 std::span<const TypePlacement> placements, Dtype feature_type, bool wide) {
  const TypePlacement& from = placements[edges.source_type()];
  const TypePlacement& to = placements[edges.destination_type()];
  const int table = blueprint.AddTable("edges:" + edges.name(), [&](int chunk) {
    size_t count = 0;
    for (const InputRow row : to.RowsIn(chunk)) count += edges.Of(row).size();
    return count;
  });
  for (int chunk = 0; chunk < blueprint.chunks(); ++chunk) {
    wide |= blueprint.schema().tables[table].RowsIn(chunk) > std::numeric_limits<uint32_t>::max();
  }
  const Relation relation{edges.name(), edges.source_type(), edges.destination_type(), table};
  if (wide) {
    AddEdgeColumns<uint64_t>(blueprint, relation, edges, from, to, feature_type);
  } else {
    AddEdgeColumns<uint32_t>(blueprint, relation, edges, from, to, feature_type);
  }
  blueprint.schema().relations.push_back(relation);
}

}  // namespace khop
