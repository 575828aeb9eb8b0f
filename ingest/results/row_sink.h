#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ingest/result_table.h"

// The formats of a result table. Errors give the cause alone, since the file has a draft's name.
namespace khop {

// Consecutive rows that fit their layout.
struct ResultRows {
  std::vector<std::string> ids;
  std::vector<int32_t> labels;
  std::vector<float> values;
};

class RowSink {
 public:
  virtual ~RowSink() = default;

  virtual absl::Status Write(const ResultRows& rows) = 0;
  virtual absl::Status Close() = 0;
};

using SinkOrError = absl::StatusOr<std::unique_ptr<RowSink>>;

// Of all its columns, in order.
std::vector<std::string> ColumnNames(const ResultLayout& layout);

// `layout` must outlive the sink.
SinkOrError NewCsvSink(const Path& path, const ResultLayout& layout, bool gzip);
// Each `Write` makes one row group.
SinkOrError NewParquetSink(const Path& path, const ResultLayout& layout);

}  // namespace khop
