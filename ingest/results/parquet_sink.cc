#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/io/file.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

#include <algorithm>
#include <ranges>

#include "ingest/results/row_sink.h"
#include "ingest/results/write_status.h"
#include "ingest/tables/parse.h"

namespace khop {
namespace {

bool IsInteger(std::string_view text) {
  int64_t ignored = 0;
  return ParseExactInteger(text, ignored);
}

// If `as_integers`, each text is one.
arrow::Result<std::shared_ptr<arrow::Array>> ArrayOf(auto&& texts, bool as_integers) {
  arrow::Int64Builder integers(arrow::system_memory_pool());
  arrow::StringBuilder strings(arrow::system_memory_pool());
  for (const std::string_view text : texts) {
    int64_t value = 0;
    ARROW_RETURN_NOT_OK(as_integers && ParseExactInteger(text, value) ? integers.Append(value)
                                                                      : strings.Append(text));
  }
  return as_integers ? integers.Finish() : strings.Finish();
}

void Transpose(std::span<const float> by_row, size_t rows, std::vector<float>& by_column) {
  // A tile's rows stay in the cache while each column takes its values.
  constexpr size_t kTileRows = 64;
  const size_t width = by_row.size() / rows;
  by_column.resize(by_row.size());
  for (size_t first = 0; first < rows; first += kTileRows) {
    const size_t end = std::min(first + kTileRows, rows);
    for (size_t column = 0; column < width; ++column) {
      for (size_t row = first; row < end; ++row) {
        by_column[column * rows + row] = by_row[row * width + column];
      }
    }
  }
}

// Floats gain next to nothing from a dictionary, compression or statistics, and those take longer
// than all the rest.
std::shared_ptr<parquet::WriterProperties> Properties(const ResultLayout& layout) {
  parquet::WriterProperties::Builder builder;
  builder.memory_pool(arrow::system_memory_pool())->disable_dictionary()->disable_statistics();
  builder.compression("id", arrow::Compression::SNAPPY)->enable_statistics("id");
  if (!layout.classes.empty()) builder.enable_dictionary("label")->enable_statistics("label");
  return builder.build();
}

class ParquetSink final : public RowSink {
 public:
  explicit ParquetSink(const ResultLayout& layout)
      : layout_(layout), integer_labels_(std::ranges::all_of(layout.classes, IsInteger)) {}

  arrow::Status Open(const Path& path) {
    arrow::DataTypeVector types = {layout_.integer_ids ? arrow::int64() : arrow::utf8()};
    if (!layout_.classes.empty()) types.push_back(integer_labels_ ? arrow::int64() : arrow::utf8());
    types.insert(types.end(), layout_.value_names.size(), arrow::float32());
    arrow::FieldVector fields;
    for (const std::string& name : ColumnNames(layout_)) {
      fields.push_back(arrow::field(name, types[fields.size()], /*nullable=*/false));
    }
    schema_ = arrow::schema(std::move(fields));
    ARROW_ASSIGN_OR_RAISE(file_, arrow::io::FileOutputStream::Open(path));
    return parquet::arrow::FileWriter::Open(*schema_, arrow::system_memory_pool(), file_,
                                            Properties(layout_))
        .Value(&writer_);
  }

  absl::Status Write(const ResultRows& rows) override { return FromWrite(WriteGroup(rows)); }

  absl::Status Close() override {
    KHOP_RETURN_IF_ERROR(FromWrite(writer_->Close()));
    return FromWrite(file_->Close());
  }

 private:
  arrow::Status WriteGroup(const ResultRows& rows) {
    const int64_t count = std::ssize(rows.ids);
    arrow::ArrayVector columns;
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), ArrayOf(rows.ids, layout_.integer_ids));
    if (!layout_.classes.empty()) {
      const auto name_of = [&](int32_t label) -> std::string_view {
        return layout_.classes[label];
      };
      ARROW_ASSIGN_OR_RAISE(columns.emplace_back(),
                            ArrayOf(rows.labels | std::views::transform(name_of), integer_labels_));
    }
    Transpose(rows.values, count, by_column_);
    for (size_t first = 0; first < by_column_.size(); first += count) {
      columns.push_back(std::make_shared<arrow::FloatArray>(
          count, arrow::Buffer::Wrap(&by_column_[first], count)));
    }
    return writer_->WriteTable(*arrow::Table::Make(schema_, columns), count);
  }

  const ResultLayout& layout_;
  bool integer_labels_;
  std::vector<float> by_column_;
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<arrow::io::OutputStream> file_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
};

}  // namespace

SinkOrError NewParquetSink(const Path& path, const ResultLayout& layout) {
  auto sink = std::make_unique<ParquetSink>(layout);
  KHOP_RETURN_IF_ERROR(FromWrite(sink->Open(path)));
  return sink;
}

}  // namespace khop
