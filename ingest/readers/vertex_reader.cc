#include "ingest/readers/vertex_reader.h"

#include <algorithm>
#include <numeric>

#include "ingest/columns/label_kinds.h"
#include "ingest/readers/drawn_splits.h"
#include "ingest/readers/splits.h"

namespace khop {
namespace {

Array<InputRow> Padded(std::span<const InputRow> rows, size_t vertices) {
  Array<InputRow> padded(vertices, kNoRow);
  std::ranges::copy(rows, padded.begin());
  return padded;
}

}  // namespace

absl::Status VertexReader::Read(const Paths& files, Purpose purpose) {
  if (files.empty()) return absl::OkStatus();
  VertexTable& table = tables_.emplace_back(source_, ids_);
  KHOP_RETURN_IF_ERROR(table.Read(files, purpose, context_));
  const bool numbers_vertices = !table.has_ids && ids_.map.size() == 0;
  if (numbers_vertices) KHOP_RETURN_IF_ERROR(ids_.map.AddRange(0, table.attributes.rows()));
  if (numbers_vertices || purpose == Purpose::kVertices) ids_.listed_in = table.name;
  return absl::OkStatus();
}

absl::Status VertexReader::ReadTables() {
  if (source_.count && source_.files.empty()) {
    KHOP_RETURN_IF_ERROR(ids_.map.AddRange(0, *source_.count));
    ids_.listed_in = "the data set";
  }
  KHOP_RETURN_IF_ERROR(Read(source_.files, Purpose::kVertices));
  KHOP_RETURN_IF_ERROR(Read(source_.feature_files, Purpose::kFeatures));
  return Read(source_.label_files, Purpose::kLabels);
}

absl::StatusOr<Array<InputRow>> VertexReader::MatchRows(std::string_view name, size_t rows) const {
  const IdMap& map = ids_.map;
  const auto misfit = [&](std::string_view other, size_t expected) {
    return Invalid(name, " has ", Counted(rows, "row"), " and no ids, where ", other, " has ",
                   expected);
  };
  Array<InputRow> by_id(map.size(), kNoRow);
  if (map.declared() > 0) {
    if (rows != map.declared()) return misfit(ids_.listed_in, map.declared());
    std::iota(by_id.begin(), by_id.begin() + rows, 0);
    return by_id;
  }
  for (InputRow vertex = 0; !map.is_text() && vertex < map.size(); ++vertex) {
    if (static_cast<uint64_t>(map.IntegerAt(vertex)) < rows) by_id[vertex] = map.IntegerAt(vertex);
  }
  const bool fits_ids = !std::ranges::contains(by_id, kNoRow);
  if (tables_.empty() || source_.match == Match::kIds) {
    if (fits_ids) return by_id;
    return Invalid(name, " has ", Counted(rows, "row"), " and no ids, so none is for the ",
                   ids_.type, " ", map.Show(std::ranges::find(by_id, kNoRow) - by_id.begin()));
  }
  const VertexTable& first = tables_.front();
  if (rows != first.attributes.rows()) return misfit(first.name, first.attributes.rows());
  Array<InputRow> by_row = Padded(first.rows_of_vertices, map.size());
  if (source_.match || !fits_ids || std::ranges::equal(by_row, by_id)) return by_row;
  return Invalid("the rows of ", name, " could follow those of ", first.name,
                 " or the ids; pass --match rows or --match ids");
}

absl::Status VertexReader::Merge(VertexTable& table, Array<InputRow> rows,
                                 InputVertices& vertices) {
  const auto absent = std::ranges::find(rows, kNoRow);
  if (absent != rows.end() && table.attributes.has_features() &&
      source_.missing == IfMissing::kError) {
    return Invalid(table.name, " has no features for the ", ids_.type, " ",
                   ids_.map.Show(absent - rows.begin()),
                   "; to fill them in, pass --missing zero or --missing mean");
  }
  const RowChoice choice(rows, table.attributes.rows());
  std::move(table.attributes).MoveTo(vertices.attributes, choice);
  if (!table.splits.empty()) {
    if (!vertices.splits.empty()) return Invalid(table.name, " is the second table with splits");
    vertices.splits = choice.Gather(std::move(table.splits), kNoSplit);
  }
  if (!table.labels.where.empty() && vertices.has_labels()) {
    return Invalid(table.labels.where,
                   " holds a second set of labels; choose with --label or --label-file");
  }
  vertices.labels_as_column = source_.labels_as_column;
  return EncodeLabels(std::move(table.labels), source_, choice, vertices);
}

absl::StatusOr<InputVertices> VertexReader::Finish(bool is_alone) && {
  InputVertices vertices{.name = source_.name};
  KHOP_RETURN_IF_ERROR(ids_.map.ReviewTexts(context_.notes));
  for (VertexTable& table : tables_) {
    KHOP_ASSIGN_OR_RETURN(Array<InputRow> rows,
                          table.has_ids ? Padded(table.rows_of_vertices, ids_.map.size())
                                        : MatchRows(table.name, table.attributes.rows()));
    KHOP_RETURN_IF_ERROR(Merge(table, std::move(rows), vertices));
  }
  KHOP_RETURN_IF_ERROR(ReviewTimes(source_, vertices.attributes.times, context_.notes));
  const auto match_rows = std::bind_front(&VertexReader::MatchRows, this);
  KHOP_RETURN_IF_ERROR(ReadSplitFiles(source_, ids_, match_rows, context_, vertices.splits));
  std::move(ids_.map).MoveTo(vertices);
  KHOP_RETURN_IF_ERROR(DrawSplits(source_, is_alone, vertices, context_.notes));
  return vertices;
}

}  // namespace khop
