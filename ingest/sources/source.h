#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "ingest/tables/parse.h"
#include "ingest/tables/table_file.h"

// Where a graph's files are and how to read them. docs/import.md explains each field as a flag.
namespace khop {

enum class IdType : uint8_t { kInteger, kText };
enum class LabelKind : uint8_t { kClass, kSeveral, kReal };
enum class IfMissing : uint8_t { kError, kZero, kMean };
enum class IfRepeated : uint8_t { kError, kFirst, kLast };
enum class IfUnknown : uint8_t { kError, kDrop, kAdd };
// Whether row i of a file without ids belongs to row i of the vertex table, or to the id i.
enum class Match : uint8_t { kRows, kIds };

using Words = std::vector<std::string>;
using Paths = std::vector<Path>;

// Columns by name, by position from 1, as a range `A..B`, or "none". If empty, they are guessed.
using ColumnChoice = Words;

struct TableSource : TextOptions, TimeStyle {
  std::string name;
  Paths files;
  Paths feature_files;
  ColumnChoice features, categorical, weight, time;
  std::optional<char> list_separator;
  IfMissing missing = IfMissing::kError;
  IfUnknown unknown_ids = IfUnknown::kError;
  bool drop_empty_ids = false;
};

struct VertexSource : TableSource {
  Paths label_files, train_files, val_files, test_files;
  ColumnChoice id, label, split, ignore;
  // If set, the ids are those from 0 up to this.
  std::optional<int64_t> count;
  std::optional<IdType> id_type;
  std::optional<Match> match;
  IfRepeated repeated_ids = IfRepeated::kError;
  std::optional<LabelKind> label_kind;
  // Classes that are integers keep their values, even if some never occur. -1 is then no label.
  bool keep_class_numbers = false;
  bool labels_as_column = false;
  Words unlabelled;
  std::optional<std::array<double, 3>> split_fractions;
  bool split_by_time = false;
  // The times at which validation and test begin.
  Words split_at;
  int64_t split_seed = 0;
  int64_t fold = 0;

  std::array<const Paths*, 3> split_files() const {
    return {&train_files, &val_files, &test_files};
  }
  bool has_split_files() const {
    return train_files.size() + val_files.size() + test_files.size() > 0;
  }
  bool draws_splits() const { return split_fractions || split_by_time || !split_at.empty(); }
};

struct EdgeSource : TableSource {
  int source_type = 0;
  int destination_type = 0;
  Paths weight_files, time_files;
  ColumnChoice source, destination;
  std::optional<bool> undirected;
  bool with_reverse = false;
  bool with_outgoing = false;
  bool with_ids = false;
  bool with_neighbour_degrees = false;
  // For a layout whose files look the same either way.
  bool needs_direction = false;
};

struct GraphSource {
  std::vector<VertexSource> types;
  std::vector<EdgeSource> relations;
  // Files that were passed over, for instance.
  Words notes;
};

}  // namespace khop
