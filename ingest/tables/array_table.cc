#include <hwy/base.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "absl/strings/match.h"
#include "graph/manifest.h"
#include "ingest/tables/npy_file.h"
#include "ingest/tables/table_file.h"

namespace khop {
namespace {

// The rows and columns [begin, end).
struct Window {
  int64_t first_row, end_row, first_column, end_column;
};

template <typename T>
T Load(const char* item, bool big_endian) {
  std::array<char, sizeof(T)> bytes;
  std::memcpy(bytes.data(), item, sizeof(T));
  if (big_endian) std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

template <typename T, typename Wide>
void Widen(const NpyFile& array, Window window, std::vector<Wide>& values) {
  values.resize((window.end_row - window.first_row) * (window.end_column - window.first_column));
  Wide* out = values.data();
  const auto copy = [&](auto big_endian) {
    for (int64_t row = window.first_row; row < window.end_row; ++row) {
      for (int64_t column = window.first_column; column < window.end_column; ++column) {
        const int64_t index = row * array.row_stride + column * array.column_stride;
        *out++ = hwy::ConvertScalarTo<Wide>(Load<T>(&array.data[index * sizeof(T)], big_endian));
      }
    }
  };
  array.big_endian ? copy(std::true_type()) : copy(std::false_type());
}

// Uses whichever of the types has the array's size.
template <typename... T>
void WidenAny(const NpyFile& array, Window window, auto& values) {
  ((sizeof(T) == array.item_bytes ? Widen<T>(array, window, values) : void()), ...);
}

class ArrayTable final : public TableFile {
 public:
  ArrayTable(const Path& path, NpyFile array, ArrayShape shape)
      : array_(std::move(array)), as_lists_(shape == ArrayShape::kVectors && array_.columns > 1) {
    const std::string name = path.filename().native();
    // PyG's `edge_index` is 2 x E. Under another name, a square is two rows of pairs.
    const bool holds_two_rows =
        array_.rows == 2 && (array_.columns != 2 || absl::StrContains(name, "index"));
    transposed_ =
        shape == ArrayShape::kPairs
            ? holds_two_rows
            : shape == ArrayShape::kTall && array_.columns > std::max<int64_t>(array_.rows, 1);
    if (transposed_) {
      std::swap(array_.rows, array_.columns);
      std::swap(array_.row_stride, array_.column_stride);
    }
    info_ = {.name = path.native(),
             .is_array = true,
             .is_mask = array_.kind == 'b' || absl::StrContains(name, "mask")};
  }

  absl::Status NameColumns() {
    if (array_.columns == 0 || array_.columns > kMaxColumnWidth) {
      return Invalid(info_.name, " has ", array_.columns,
                     " values in a row; import takes from 1 to ", kMaxColumnWidth);
    }
    KHOP_RETURN_IF_ERROR(CheckColumnCount(info_.name, as_lists_ ? 1 : array_.columns));
    info_.header.resize(as_lists_ ? 1 : array_.columns);
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Block>> Next() override {
    if (read_ == array_.rows) return nullptr;
    const int64_t end = std::min(array_.rows, read_ + kValuesPerBlock / array_.columns + 1);
    return std::make_unique<Rows>(*this, std::exchange(read_, end), end);
  }

  double share_read() const override {
    return static_cast<double>(read_) / static_cast<double>(std::max<int64_t>(array_.rows, 1));
  }

 private:
  class Rows final : public Block {
   public:
    Rows(const ArrayTable& table, int64_t begin, int64_t end)
        : table_(table), begin_(begin), end_(end) {}

    size_t rows() const override { return end_ - begin_; }

    absl::StatusOr<Cells> Read(size_t column) const override {
      const NpyFile& array = table_.array_;
      Cells cells{.block = this, .column = column, .kind = Cells::Kind::kInteger};
      const auto first = static_cast<int64_t>(column);
      const Window window{begin_, end_, first, table_.as_lists_ ? array.columns : first + 1};
      for (size_t row = 0; table_.as_lists_ && row < rows(); ++row) {
        cells.ends.push_back((row + 1) * array.columns);
      }
      if (array.kind == 'f') {
        cells.kind = Cells::Kind::kReal;
        cells.mantissa_bits = MantissaBits(array.item_bytes);
        WidenAny<hwy::float16_t, float, double>(array, window, cells.reals);
      } else if (array.kind == 'i') {
        WidenAny<int8_t, int16_t, int32_t, int64_t>(array, window, cells.integers);
      } else {
        WidenAny<uint8_t, uint16_t, uint32_t, uint64_t>(array, window, cells.integers);
        const auto wrapped = std::ranges::find_if(cells.integers, [](int64_t n) { return n < 0; });
        if (wrapped != cells.integers.end()) {
          return cells.At(wrapped - cells.integers.begin(), Invalid("the value is 2^63 or more"));
        }
      }
      return cells;
    }

    absl::Status At(size_t row, size_t column, const absl::Status& status) const override {
      row += begin_;
      if (table_.info_.header.size() == 1)
        return Within(status, table_.info_.name, ", row ", row, " (from 0)");
      if (table_.transposed_) std::swap(row, column);
      return Within(status, table_.info_.name, ", row ", row, ", column ", column, " (from 0)");
    }

   private:
    const ArrayTable& table_;
    int64_t begin_;
    int64_t end_;
  };

  NpyFile array_;
  bool as_lists_;
  bool transposed_;
  int64_t read_ = 0;
};

}  // namespace

TableOrError OpenArray(const Path& path, ArrayShape shape) {
  KHOP_ASSIGN_OR_RETURN(NpyFile array, NpyFile::Open(path));
  auto table = std::make_unique<ArrayTable>(path, std::move(array), shape);
  KHOP_RETURN_IF_ERROR(table->NameColumns());
  return table;
}

}  // namespace khop
