#include "ingest/edge_tables.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <limits>

#include "ingest/attribute_copiers.h"

namespace khop {
namespace {

template <typename Word>
void AddBareEdges(Blueprint& blueprint, int table, const Column& source,
                  const RelationParts& parts) {
  blueprint.AddColumn<Word>(
      table, source,
      [&edges = parts.edges, &from = parts.from, &to = parts.to](int chunk, Word* out) {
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

// The members are in the order by which a list ascends.
struct EdgeKey {
  int64_t visible_from = kNoTime;
  int64_t time = kNoTime;
  uint32_t source = 0;
  // Its place in `IncomingEdges`.
  uint64_t edge = 0;

  auto operator<=>(const EdgeKey&) const = default;
};

void SortList(const RelationParts& parts, InputRow destination, std::vector<EdgeKey>& list) {
  const IncomingEdges& edges = parts.edges;
  const Array<int64_t>& times = edges.attributes().times;
  list.clear();
  for (uint64_t edge = edges.offsets()[destination]; edge < edges.offsets()[destination + 1];
       ++edge) {
    const InputRow source = edges.sources()[edge];
    const int64_t time = times.empty() ? kNoTime : times[edges.rows()[edge]];
    const int64_t source_time = parts.source_times.empty() ? kNoTime : parts.source_times[source];
    list.push_back({std::max(time, source_time), time, parts.from.numbers[source], edge});
  }
  std::ranges::sort(list);
}

template <typename Word>
void AddAttributedEdges(Blueprint& blueprint, int table, const Column& source,
                        const RelationParts& parts, Dtype feature_type) {
  const int sources = blueprint.AddColumn(table, source);
  auto copiers = AddAttributes<uint64_t>(blueprint, table, parts.edges.attributes(), feature_type);
  if (parts.edges.with_ids()) {
    copiers.emplace_back([table, ids = blueprint.AddColumn(table, Named(kIdColumn))](
                             std::span<const uint64_t> rows, ChunkDraft& draft) {
      std::ranges::copy(rows, draft.Section<uint64_t>(table, ids).begin());
    });
  }
  std::optional<int> visible;
  if (!parts.source_times.empty()) visible = blueprint.AddColumn(table, Named(kVisibleFromColumn));
  blueprint.AddFiller([=](int chunk, ChunkDraft& draft) {
    const std::span<const uint64_t> all_rows = parts.edges.rows();
    Word* out = draft.Section<Word>(table, sources).data();
    int64_t* visible_from = visible ? draft.Section<int64_t>(table, *visible).data() : nullptr;
    std::vector<uint64_t> rows;
    std::vector<EdgeKey> list;
    for (const InputRow destination : parts.to.RowsIn(chunk)) {
      SortList(parts, destination, list);
      for (const EdgeKey& key : list) {
        *out++ = key.source;
        if (visible) *visible_from++ = key.visible_from;
        if (!all_rows.empty()) rows.push_back(all_rows[key.edge]);
      }
    }
    for (const Copier<uint64_t>& copy : copiers) {
      if (copy) copy(rows, draft);
    }
  });
}

// Adds the sums, along each list, of what `term_of` makes of the edges' values in an earlier
// column.
template <typename T>
void AddRunningSums(Blueprint& blueprint, int table, std::string_view name, std::string_view of,
                    const RelationParts& parts, const auto& term_of) {
  const int values = blueprint.schema().tables[table].ColumnIndex(of);
  const int sums = blueprint.AddColumn(table, Named(name));
  blueprint.AddFiller([=](int chunk, ChunkDraft& draft) {
    const T* value = draft.Section<T>(table, values).data();
    double* out = draft.Section<double>(table, sums).data();
    for (const InputRow destination : parts.to.RowsIn(chunk)) {
      double sum = 0;
      for (size_t left = parts.edges.Of(destination).size(); left > 0; --left) {
        *out++ = sum += static_cast<double>(term_of(*value++));
      }
    }
  });
}

// By vertex number. Between two types nothing leads to a source, so its own edges count.
Array<uint64_t> DegreesOfSources(const RelationParts& parts) {
  const Array<uint32_t>& numbers = parts.from.numbers;
  Array<uint64_t> degrees(numbers.size(), 0);
  if (parts.edges.source_type() == parts.edges.destination_type()) {
    for (InputRow row = 0; row < numbers.size(); ++row)
      degrees[numbers[row]] = parts.listed.DegreeOf(row);
  } else {
    for (const InputRow source : parts.edges.sources()) ++degrees[numbers[source]];
  }
  return degrees;
}

template <typename Word>
void AddEdgeColumns(Blueprint& blueprint, const Relation& relation, const RelationParts& parts,
                    Dtype feature_type) {
  const IncomingEdges& edges = parts.edges;
  const TypePlacement& to = parts.to;
  const Dtype word = sizeof(Word) == 4 ? Dtype::kUint32 : Dtype::kInt64;
  const int vertices = blueprint.schema().types[relation.destination_type].table;
  blueprint.AddColumn<Word>(vertices, {relation.EndsColumn(), word}, [&](int chunk, Word* out) {
    Word end = 0;
    for (const InputRow row : to.RowsIn(chunk)) *out++ = end += edges.Of(row).size();
  });
  blueprint.AddColumn<Word>(vertices, {relation.DegreeColumn(), word}, [&](int chunk, Word* out) {
    for (const InputRow row : to.RowsIn(chunk)) *out++ = edges.DegreeOf(row);
  });
  const Column source = Named(kSourceColumn, word);
  if (edges.attributes().empty() && !edges.with_ids() && parts.source_times.empty()) {
    AddBareEdges<Word>(blueprint, relation.table, source, parts);
  } else {
    AddAttributedEdges<Word>(blueprint, relation.table, source, parts, feature_type);
  }
  if (!edges.attributes().weights.empty() && !relation.has_unfit_weights) {
    AddRunningSums<float>(blueprint, relation.table, kWeightSumColumn, kWeightColumn, parts,
                          std::identity());
  }
  if (edges.with_neighbour_degrees()) {
    const auto degrees = std::make_shared<Array<uint64_t>>(DegreesOfSources(parts));
    AddRunningSums<Word>(blueprint, relation.table, kDegreeSumColumn, kSourceColumn, parts,
                         [degrees](Word number) { return (*degrees)[number]; });
  }
}

}  // namespace

Relation AddEdgeTable(Blueprint& blueprint, const RelationParts& parts, Dtype feature_type,
                      bool wide) {
  const IncomingEdges& edges = parts.edges;
  const int table = blueprint.AddTable("edges:" + edges.name(), [&](int chunk) {
    size_t count = 0;
    for (const InputRow row : parts.to.RowsIn(chunk)) count += edges.Of(row).size();
    return count;
  });
  for (int chunk = 0; chunk < blueprint.chunks(); ++chunk) {
    wide |= blueprint.schema().tables[table].RowsIn(chunk) > std::numeric_limits<uint32_t>::max();
  }
  Relation relation{edges.name(), edges.source_type(), edges.destination_type(), table};
  relation.has_unfit_weights = edges.AnyKept(edges.attributes().weights, IsUnfitWeight);
  if (wide) {
    AddEdgeColumns<uint64_t>(blueprint, relation, parts, feature_type);
  } else {
    AddEdgeColumns<uint32_t>(blueprint, relation, parts, feature_type);
  }
  return relation;
}

}  // namespace khop
