#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "ingest/tables/arrow_status.h"
#include "ingest/tables/table_file.h"

namespace khop {
namespace {

using ArrayPointer = std::shared_ptr<arrow::Array>;

template <typename Target>
arrow::Result<std::shared_ptr<Target>> Cast(const arrow::Array& array,
                                            const std::shared_ptr<arrow::DataType>& type,
                                            bool checked = true) {
  arrow::compute::ExecContext context(arrow::system_memory_pool());
  ARROW_ASSIGN_OR_RAISE(
      const ArrayPointer cast,
      arrow::compute::Cast(array, type, arrow::compute::CastOptions(checked), &context));
  return std::static_pointer_cast<Target>(cast);
}

template <typename Integers>
void TakeIntegers(const Integers& array, Cells::Kind kind, Cells& cells) {
  cells.kind = kind;
  cells.integers.assign(array.raw_values(), array.raw_values() + array.length());
  for (int64_t i = 0; array.null_count() > 0 && i < array.length(); ++i) {
    cells.nulls.push_back(array.IsNull(i));
  }
}

arrow::Status TakeScalars(const arrow::Array& array, Cells& cells) {
  const arrow::Type::type type = array.type_id();
  if (arrow::is_integer(type) || type == arrow::Type::BOOL) {
    // An unsigned one from 2^63 on goes as text.
    if (const auto integers = Cast<arrow::Int64Array>(array, arrow::int64()); integers.ok()) {
      TakeIntegers(**integers, Cells::Kind::kInteger, cells);
      return arrow::Status::OK();
    }
  } else if (arrow::is_floating(type)) {
    ARROW_ASSIGN_OR_RAISE(const auto reals, Cast<arrow::DoubleArray>(array, arrow::float64()));
    cells.kind = Cells::Kind::kReal;
    cells.mantissa_bits = MantissaBits(array.type()->byte_width());
    cells.reals.assign(reals->raw_values(), reals->raw_values() + reals->length());
    for (int64_t i = 0; reals->null_count() > 0 && i < reals->length(); ++i) {
      if (reals->IsNull(i)) cells.reals[i] = NAN;
    }
    return arrow::Status::OK();
  } else if (type == arrow::Type::TIMESTAMP || arrow::is_date(type)) {
    ARROW_ASSIGN_OR_RAISE(const auto times, Cast<arrow::TimestampArray>(
                                                array, arrow::timestamp(arrow::TimeUnit::NANO)));
    TakeIntegers(*times, Cells::Kind::kTime, cells);
    return arrow::Status::OK();
  }
  if (arrow::is_nested(type)) return arrow::Status::Invalid("import cannot read ", *array.type());
  ARROW_ASSIGN_OR_RAISE(const auto texts, Cast<arrow::StringArray>(array, arrow::utf8()));
  ARROW_RETURN_NOT_OK(texts->ValidateUTF8());
  cells.kind = arrow::is_numeric(type) || arrow::is_decimal(type) || type == arrow::Type::NA
                   ? Cells::Kind::kText
                   : Cells::Kind::kString;
  cells.storage = texts;
  cells.texts.reserve(texts->length());
  for (const std::optional<std::string_view> text : *texts)
    cells.texts.push_back(text.value_or(""));
  return arrow::Status::OK();
}

arrow::Status TakeValues(const arrow::Array& array, Cells& cells) {
  if (array.type_id() != arrow::Type::DICTIONARY) return TakeScalars(array, cells);
  const auto& type = static_cast<const arrow::DictionaryType&>(*array.type());
  ARROW_ASSIGN_OR_RAISE(const auto plain, Cast<arrow::Array>(array, type.value_type()));
  return TakeScalars(*plain, cells);
}

// Gives each missing list one missing value.
template <typename T>
void Spread(const arrow::LargeListArray& lists, std::vector<T>& values, T missing) {
  std::vector<T> spread;
  auto next = values.begin();
  for (int64_t row = 0; row < lists.length(); ++row) {
    const int64_t count = lists.IsNull(row) ? 0 : lists.value_length(row);
    spread.insert(spread.end(), next, next + count);
    next += count;
    if (lists.IsNull(row)) spread.push_back(missing);
  }
  values = std::move(spread);
}

arrow::Status TakeLists(const arrow::Array& array, Cells& cells) {
  ARROW_ASSIGN_OR_RAISE(
      const auto lists,
      Cast<arrow::LargeListArray>(array, arrow::large_list(array.type()->field(0)->type())));
  ARROW_ASSIGN_OR_RAISE(const ArrayPointer values, lists->Flatten(arrow::system_memory_pool()));
  ARROW_RETURN_NOT_OK(TakeValues(*values, cells));
  size_t end = 0;
  for (int64_t row = 0; row < lists->length(); ++row) {
    cells.ends.push_back(end += lists->IsNull(row) ? 1 : lists->value_length(row));
  }
  if (lists->null_count() == 0) return arrow::Status::OK();
  if (cells.is_text()) {
    Spread(*lists, cells.texts, {});
  } else if (cells.kind == Cells::Kind::kReal) {
    Spread<double>(*lists, cells.reals, NAN);
  } else {
    cells.nulls.resize(cells.integers.size());
    Spread(*lists, cells.nulls, true);
    Spread(*lists, cells.integers, {});
  }
  return arrow::Status::OK();
}

// pandas stores an index of evenly spaced integers only as a note.
struct RangeIndex {
  std::string name;
  uint64_t start = 0;
  uint64_t step = 0;
};

std::optional<RangeIndex> FindNamedRangeIndex(const parquet::FileMetaData& metadata) try {
  if (metadata.key_value_metadata() == nullptr) return std::nullopt;
  const auto index = nlohmann::json::parse(metadata.key_value_metadata()->Get("pandas").ValueOr(""))
                         .at("index_columns")
                         .at(0);
  return RangeIndex{index.at("name"), index.at("start"), index.at("step")};
} catch (const nlohmann::json::exception&) {
  return std::nullopt;
}

class ParquetBlock final : public Block {
 public:
  ParquetBlock(const TableInfo& info, const std::optional<RangeIndex>& index,
               std::shared_ptr<arrow::RecordBatch> batch, int64_t first_row)
      : info_(info), index_(index), batch_(std::move(batch)), first_row_(first_row) {}

  size_t rows() const override { return batch_->num_rows(); }

  absl::StatusOr<Cells> Read(size_t column) const override {
    Cells cells{.block = this, .column = column};
    if (column == batch_->num_columns()) {
      cells.kind = Cells::Kind::kInteger;
      for (size_t row = 0; row < rows(); ++row)
        cells.integers.push_back(index_->start + (first_row_ + row) * index_->step);
      return cells;
    }
    const ArrayPointer array = batch_->column(static_cast<int>(column));
    const bool is_list = arrow::is_list(array->type_id());
    const arrow::Status status = is_list ? TakeLists(*array, cells) : TakeValues(*array, cells);
    if (status.ok()) return cells;
    return Invalid(info_.name, ", ", info_.Describe(column), ": ", status.message());
  }

  absl::Status At(size_t row, size_t column, const absl::Status& status) const override {
    return Within(status, info_.name, ", row ", first_row_ + row + 1, ", ", info_.Describe(column));
  }

 private:
  const TableInfo& info_;
  const std::optional<RangeIndex>& index_;
  std::shared_ptr<arrow::RecordBatch> batch_;
  int64_t first_row_;
};

class ParquetTable final : public TableFile {
 public:
  arrow::Status Open(const Path& path, Descriptor descriptor) try {
    // Buffered reads keep a large row group out of memory.
    constexpr int64_t kBufferBytes = 64 << 10;
    info_ = {.name = path.native(), .has_header = true};
    arrow::MemoryPool* const pool = arrow::system_memory_pool();
    ARROW_ASSIGN_OR_RAISE(auto file, arrow::io::ReadableFile::Open(descriptor.release(), pool));
    parquet::ReaderProperties properties(pool);
    properties.enable_buffered_stream();
    properties.set_buffer_size(kBufferBytes);
    properties.set_page_checksum_verification(true);
    parquet::arrow::FileReaderBuilder builder;
    ARROW_RETURN_NOT_OK(builder.Open(std::move(file), properties));
    const auto metadata = builder.raw_reader()->metadata();
    rows_ = metadata->num_rows();
    parquet::ArrowReaderProperties reading;
    reading.set_pre_buffer(false);
    reading.set_batch_size(RowsPerBlock(*metadata));
    ARROW_RETURN_NOT_OK(builder.memory_pool(pool)->properties(reading)->Build(&reader_));
    ARROW_ASSIGN_OR_RAISE(batches_, reader_->GetRecordBatchReader());
    info_.header = batches_->schema()->field_names();
    index_ = FindNamedRangeIndex(*metadata);
    if (index_) info_.header.push_back(index_->name);
    return arrow::Status::OK();
  } catch (const parquet::ParquetException& error) {
    return arrow::Status::Invalid(error.what());
  }

  absl::StatusOr<std::unique_ptr<Block>> Next() override {
    KHOP_ASSIGN_OR_RETURN(const auto batch, FromArrow(batches_->Next(), info_.name));
    if (batch == nullptr) return nullptr;
    return std::make_unique<ParquetBlock>(info_, index_, batch,
                                          std::exchange(read_, read_ + batch->num_rows()));
  }

  double share_read() const override {
    return static_cast<double>(read_) / static_cast<double>(std::max<int64_t>(rows_, 1));
  }

 private:
  static int64_t RowsPerBlock(const parquet::FileMetaData& metadata) {
    constexpr int64_t kMinRows = 64;
    if (metadata.num_row_groups() == 0) return kMinRows;
    const auto group = metadata.RowGroup(0);
    double values = 1;
    for (int i = 0; i < group->num_columns(); ++i) values += group->ColumnChunk(i)->num_values();
    return std::clamp<double>(2.0 * kValuesPerBlock * group->num_rows() / values, kMinRows,
                              kValuesPerBlock);
  }

  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  std::optional<RangeIndex> index_;
  int64_t rows_ = 0;
  int64_t read_ = 0;
};

}  // namespace

TableOrError OpenParquet(const Path& path) {
  KHOP_ASSIGN_OR_RETURN(OpenFile file, OpenRegular(path));
  auto table = std::make_unique<ParquetTable>();
  KHOP_RETURN_IF_ERROR(FromArrow(table->Open(path, std::move(file.descriptor)), path.native()));
  KHOP_RETURN_IF_ERROR(CheckColumnCount(path.native(), table->info().header.size()));
  return table;
}

}  // namespace khop
