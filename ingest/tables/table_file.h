#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "ingest/tables/cells.h"

// Every input format as a table that is read in blocks of rows.
namespace khop {

inline constexpr size_t kMaxColumns = 1 << 16;
// About how many values a block holds.
inline constexpr int64_t kValuesPerBlock = 1 << 16;

// What the user says of a text file. The rest is guessed from its first lines.
struct TextOptions {
  std::string encoding;
  // A space stands for any run of spaces and tabs.
  std::optional<char> delimiter;
  std::optional<bool> header;
  std::optional<bool> comments;
  int64_t skip_lines = 0;
  bool quotes = true;
  std::optional<bool> decimal_comma;
  // Cells that count as empty.
  std::vector<std::string> nulls;
};

// How an array's axes become rows and columns.
enum class ArrayShape : uint8_t {
  kColumns,
  // The same, but 2 x E is turned into E x 2.
  kPairs,
  // The same, with the longer axis as the rows.
  kTall,
  // One column, with a list in each row.
  kVectors,
};

struct TableOptions {
  TextOptions text;
  ArrayShape shape = ArrayShape::kColumns;
  // Whether a row of nothing but delimiters counts.
  bool keep_empty_rows = false;
  // Whether to refuse a blank line between the rows of a single column, which may be an empty cell.
  bool refuse_gaps = false;
  // These help to tell a header from a row. Either may be empty.
  std::function<bool(std::string_view)> is_column_name;
  std::function<bool(std::string_view)> is_id;
};

// What a file says of itself.
struct TableInfo {
  std::string name;
  // Empty strings if there is no header.
  std::vector<std::string> header;
  bool has_header = false;
  // The types in graph-learn's header.
  std::vector<std::string> types;
  std::optional<bool> undirected;
  bool bipartite = false;
  // Matrix Market's rows, columns and entries.
  std::optional<std::array<int64_t, 3>> matrix_size;
  bool is_array = false;
  // An array of booleans, or one that is called a mask.
  bool is_mask = false;
  // Its lists name the features that are 1.
  bool holds_indices = false;
  int64_t title_lines = 0;

  // "column 2 ('dst')"
  std::string Describe(size_t column) const;
};

// Some consecutive rows. It may be used on another thread than its file, which must outlive it.
class Block {
 public:
  virtual ~Block() = default;

  // Does what can be done in parallel. Call it once, before all else.
  virtual absl::Status Decode() { return absl::OkStatus(); }
  virtual size_t rows() const = 0;
  virtual absl::StatusOr<Cells> Read(size_t column) const = 0;
  // Says where in the file `status` arose.
  virtual absl::Status At(size_t row, size_t column, const absl::Status& status) const = 0;
};

class TableFile {
 public:
  virtual ~TableFile() = default;

  const TableInfo& info() const { return info_; }
  // Null after the last.
  virtual absl::StatusOr<std::unique_ptr<Block>> Next() = 0;
  // From 0 to 1.
  virtual double share_read() const = 0;

 protected:
  TableInfo info_;
};

using TableOrError = absl::StatusOr<std::unique_ptr<TableFile>>;

absl::Status CheckColumnCount(std::string_view file, size_t columns);

TableOrError OpenText(const Path& path, const TableOptions& options);
TableOrError OpenParquet(const Path& path);
TableOrError OpenIndexLists(const Path& path, const TextOptions& options);
// A .npy file, or a member of an archive as in `data.npz/x`.
TableOrError OpenArray(const Path& path, ArrayShape shape);

}  // namespace khop
