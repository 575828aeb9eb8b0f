#include "graph/manifest.h"

#include <algorithm>

#include "graph/checksum.h"
#include "graph/chunk.h"
#include "proto/manifest.pb.h"

namespace khop {
namespace {

constexpr std::string_view kMagic = "KHOPGRF\n";
constexpr size_t kMaxManifestBytes = size_t{128} << 20;
// Together they keep every sum of section sizes from overflow.
constexpr int64_t kMaxSectionBytes = int64_t{1} << 44;
constexpr int64_t kMaxSections = int64_t{1} << 19;

void Encode(const Table& table, stored::Table& out) {
  out.set_name(table.name);
  for (size_t chunk = 0; chunk + 1 < table.bounds.size(); ++chunk) {
    out.add_rows_per_chunk(table.RowsIn(static_cast<int>(chunk)));
  }
  for (const Column& column : table.columns) {
    stored::Column& encoded = *out.add_columns();
    encoded.set_name(column.name);
    encoded.set_type(static_cast<stored::Column::Type>(column.type));
    encoded.set_width(column.width);
  }
}

void Encode(const VertexType& type, stored::VertexType& out) {
  out.set_name(type.name);
  out.set_table(type.table);
  out.set_id_index_table(type.id_index_table);
  out.set_labels_as_column(type.labels_as_column);
  out.set_has_unfit_weights(type.has_unfit_weights);
  if (type.text_table) out.set_text_table(*type.text_table);
  out.mutable_classes()->Add(type.classes.begin(), type.classes.end());
  for (const Split& split : type.splits) {
    stored::Split& encoded = *out.add_splits();
    encoded.set_name(split.name);
    encoded.set_table(split.table);
  }
  for (const FeatureName& name : type.feature_names) {
    stored::FeatureName& encoded = *out.add_feature_names();
    encoded.set_column(name.column);
    encoded.set_kind(static_cast<stored::FeatureName::Kind>(name.kind));
    encoded.set_category(name.category);
    encoded.set_width(name.width);
  }
}

void Encode(const Relation& relation, stored::Relation& out) {
  out.set_name(relation.name);
  out.set_source_type(relation.source_type);
  out.set_destination_type(relation.destination_type);
  out.set_table(relation.table);
  if (relation.reverse) out.set_reverse(*relation.reverse);
  out.set_has_unfit_weights(relation.has_unfit_weights);
}

absl::StatusOr<Table> Decode(const stored::Table& encoded, int chunks) {
  Table table{.name = encoded.name(), .bounds = {0}};
  const auto malformed = [&] { return Damaged("the table '", table.name, "' is malformed"); };
  size_t widest = 1;
  for (const stored::Column& column : encoded.columns()) {
    if (column.type() == stored::Column::TYPE_UNSPECIFIED ||
        !stored::Column::Type_IsValid(column.type()) || column.width() < 1 ||
        column.width() > kMaxColumnWidth) {
      return malformed();
    }
    table.columns.push_back({column.name(), static_cast<Dtype>(column.type()), column.width()});
    widest = std::max(widest, table.columns.back().row_bytes());
  }
  if (encoded.rows_per_chunk_size() != chunks) return malformed();
  for (const int64_t rows : encoded.rows_per_chunk()) {
    if (rows < 0 || rows > kMaxSectionBytes / widest) return malformed();
    table.bounds.push_back(table.rows() + rows);
  }
  return table;
}

VertexType Decode(const stored::VertexType& encoded) {
  VertexType type{.name = encoded.name(),
                  .table = encoded.table(),
                  .id_index_table = encoded.id_index_table(),
                  .classes = {encoded.classes().begin(), encoded.classes().end()}};
  type.labels_as_column = encoded.labels_as_column();
  type.has_unfit_weights = encoded.has_unfit_weights();
  if (encoded.has_text_table()) type.text_table = encoded.text_table();
  for (const stored::Split& split : encoded.splits()) {
    type.splits.push_back({split.name(), split.table()});
  }
  for (const stored::FeatureName& name : encoded.feature_names()) {
    type.feature_names.push_back({name.column(), static_cast<FeatureName::Kind>(name.kind()),
                                  name.category(), name.width()});
  }
  return type;
}

Relation Decode(const stored::Relation& encoded) {
  return {.name = encoded.name(),
          .source_type = encoded.source_type(),
          .destination_type = encoded.destination_type(),
          .table = encoded.table(),
          .reverse = encoded.has_reverse() ? std::optional(encoded.reverse()) : std::nullopt,
          .has_unfit_weights = encoded.has_unfit_weights()};
}

// Whether `table` exists and has one `type` per row in `column`.
bool HasScalars(const Schema& schema, int table, std::string_view column, Dtype type) {
  if (table < 0 || table >= schema.tables.size()) return false;
  const std::vector<Column>& columns = schema.tables[table].columns;
  const auto found = std::ranges::find(columns, column, &Column::name);
  return found != columns.end() && found->type == type && found->width == 1;
}

// Whether the columns that vertices and edges may have are as the format says.
bool HasSoundColumns(const Table& table) {
  return std::ranges::all_of(table.columns, [](const Column& column) {
    constexpr std::array kOfInt64 = {kIdColumn, kTimeColumn, kVisibleFromColumn, kWeightSumColumn,
                                     kDegreeSumColumn};
    const auto holds = [&](Dtype type) { return column.type == type && column.width == 1; };
    if (column.name == kFeaturesColumn) return std::ranges::contains(kFeatureTypes, column.type);
    if (column.name == kTargetsColumn) return column.type == Dtype::kFloat32;
    if (column.name == kLabelColumn) return holds(Dtype::kInt32);
    if (column.name == kWeightColumn) return holds(Dtype::kFloat32);
    if (column.name == kWeightAliasColumn) {
      return column.type == Dtype::kInt64 && column.row_bytes() == sizeof(Alias);
    }
    return !std::ranges::contains(kOfInt64, column.name) || holds(Dtype::kInt64);
  });
}

bool HasIds(const Schema& schema, const VertexType& type) {
  if (!type.text_table) return HasScalars(schema, type.table, kIdColumn, Dtype::kInt64);
  return HasScalars(schema, type.table, kTextPlaceColumn, Dtype::kInt64) &&
         HasScalars(schema, *type.text_table, kTextColumn, Dtype::kInt64);
}

bool NamesFit(const Table& vertices, std::span<const FeatureName> names) {
  if (names.empty()) return true;
  int64_t unnamed =
      vertices.FindColumn(kFeaturesColumn) ? vertices.GetColumn(kFeaturesColumn).width : 0;
  for (const FeatureName& name : names) {
    if (name.width < 1 || name.width > unnamed) return false;
    unnamed -= name.width;
  }
  return unnamed == 0;
}

bool IsComplete(const Schema& schema, const VertexType& type) {
  return HasIds(schema, type) && NamesFit(schema.tables[type.table], type.feature_names) &&
         HasSoundColumns(schema.tables[type.table]) &&
         HasScalars(schema, type.id_index_table, kIdColumn, Dtype::kInt64) &&
         HasScalars(schema, type.id_index_table, kVertexColumn, Dtype::kInt64) &&
         std::ranges::all_of(type.splits, [&](const Split& split) {
           return HasScalars(schema, split.table, kVertexColumn, Dtype::kInt64);
         });
}

bool IsComplete(const Schema& schema, const Relation& relation) {
  const auto is_type = [&](int type) { return type >= 0 && type < schema.types.size(); };
  if (!is_type(relation.source_type) || !is_type(relation.destination_type)) return false;
  const int destinations = schema.types[relation.destination_type].table;
  const auto is_stored_as = [&](Dtype word) {
    return HasScalars(schema, relation.table, kSourceColumn, word) &&
           HasScalars(schema, destinations, relation.EndsColumn(), word) &&
           HasScalars(schema, destinations, relation.DegreeColumn(), word);
  };
  return (is_stored_as(Dtype::kUint32) || is_stored_as(Dtype::kInt64)) &&
         HasSoundColumns(schema.tables[relation.table]);
}

// A relation and its reverse name each other, and users see at least one of them.
bool HasSoundReverse(const Schema& schema, int index) {
  const Relation& relation = schema.StoredRelation(index);
  if (!relation.reverse) return index < schema.relations.size();
  if (*relation.reverse < 0 || *relation.reverse >= schema.stored_relations()) return false;
  const Relation& reverse = schema.StoredRelation(*relation.reverse);
  return reverse.reverse == index && std::min(index, *relation.reverse) < schema.relations.size() &&
         reverse.source_type == relation.destination_type &&
         reverse.destination_type == relation.source_type;
}

absl::Status CheckRelations(const Schema& schema) {
  for (int index = 0; index < schema.stored_relations(); ++index) {
    const Relation& relation = schema.StoredRelation(index);
    if (!IsComplete(schema, relation)) {
      return Damaged("the relation '", relation.name, "' lacks a table or a column");
    }
    if (!HasSoundReverse(schema, index)) {
      return Damaged("the relation '", relation.name, "' does not match its reverse");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Schema> Decode(const stored::Manifest& manifest) {
  Schema schema;
  schema.chunk_digests.assign(manifest.chunk_digests().begin(), manifest.chunk_digests().end());
  if (schema.chunks() < 1 || schema.chunks() > kMaxChunks || manifest.types().empty()) {
    return Damaged("the manifest lists ", schema.chunks(), " chunks and ", manifest.types_size(),
                   " vertex types");
  }
  int64_t sections = 0;
  for (const stored::Table& table : manifest.tables()) {
    sections += table.columns_size();
    if (sections > kMaxSections) return Damaged("the manifest lists too many columns");
    KHOP_ASSIGN_OR_RETURN(schema.tables.emplace_back(), Decode(table, schema.chunks()));
  }
  for (const stored::VertexType& type : manifest.types()) {
    if (!IsComplete(schema, schema.types.emplace_back(Decode(type)))) {
      return Damaged("the vertex type '", type.name(), "' lacks a table or a column");
    }
  }
  for (const stored::Relation& relation : manifest.relations()) {
    schema.relations.push_back(Decode(relation));
  }
  for (const stored::Relation& relation : manifest.outgoing()) {
    schema.outgoing.push_back(Decode(relation));
  }
  KHOP_RETURN_IF_ERROR(CheckRelations(schema));
  if (manifest.time_unit() < 0) return Damaged("the manifest's unit of time is negative");
  schema.time_unit = manifest.time_unit();
  schema.has_fractional_times = manifest.has_fractional_times();
  return schema;
}

}  // namespace

std::string EncodeManifest(const Schema& schema) {
  stored::Manifest manifest;
  for (const Table& table : schema.tables) Encode(table, *manifest.add_tables());
  for (const VertexType& type : schema.types) Encode(type, *manifest.add_types());
  for (const Relation& relation : schema.relations) Encode(relation, *manifest.add_relations());
  for (const Relation& relation : schema.outgoing) Encode(relation, *manifest.add_outgoing());
  manifest.set_time_unit(schema.time_unit);
  manifest.set_has_fractional_times(schema.has_fractional_times);
  manifest.mutable_chunk_digests()->Add(schema.chunk_digests.begin(), schema.chunk_digests.end());
  stored::ManifestFile file;
  file.set_format_version(kFormatVersion);
  file.set_manifest(manifest.SerializeAsString());
  file.set_fingerprint(Fingerprint(file.manifest()));
  return absl::StrCat(kMagic, file.SerializeAsString());
}

absl::StatusOr<Schema> DecodeManifest(std::string_view content) {
  absl::Status damaged = Damaged("the manifest is damaged; copy or import the graph again");
  stored::ManifestFile file;
  if (!content.starts_with(kMagic) || !file.ParseFromString(content.substr(kMagic.size()))) {
    return damaged;
  }
  if (file.format_version() > kFormatVersion) {
    return Refused("the graph is in format ", file.format_version(), " and this khop reads up to ",
                   kFormatVersion, "; upgrade khop");
  }
  stored::Manifest manifest;
  if (file.format_version() < 1 || file.fingerprint() != Fingerprint(file.manifest()) ||
      !manifest.ParseFromString(file.manifest())) {
    return damaged;
  }
  KHOP_ASSIGN_OR_RETURN(Schema schema, Decode(manifest));
  schema.fingerprint = file.fingerprint();
  return schema;
}

absl::StatusOr<std::string> ReadManifest(const Path& graph) {
  absl::StatusOr<std::string> content = ReadFile(ManifestPath(graph), kMaxManifestBytes);
  if (absl::IsPermissionDenied(content.status())) return content;
  if (content.ok() && content->starts_with(kMagic)) return content;
  std::error_code ignored;
  if (content.ok() && std::filesystem::exists(ChunkPath(graph, 0), ignored)) {
    return Damaged(ManifestPath(graph).native(),
                   " is damaged or is not khop's; copy or import the graph again");
  }
  return absl::NotFoundError(absl::StrCat(
      graph.native(),
      " is not a stored graph; give the folder that `khop import` wrote, with its manifest"));
}

}  // namespace khop
