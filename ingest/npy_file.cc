#include "ingest/npy_file.h"

#include <re2/re2.h>

#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "ingest/cells.h"

namespace khop {
namespace {

struct Header {
  std::string type;
  bool column_major = false;
  std::vector<int64_t> shape;
  std::string_view data;
};

std::optional<Header> ParseHeader(std::string_view file) {
  constexpr size_t kMaxHeaderBytes = 1 << 16;
  if (!absl::ConsumePrefix(&file, "\x93NUMPY") || file.size() < 6) return std::nullopt;
  const size_t length_bytes = file[0] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &file[2], length_bytes);
  file.remove_prefix(2 + length_bytes);
  if (length > std::min(kMaxHeaderBytes, file.size())) return std::nullopt;

  const std::string_view text = file.substr(0, length);
  Header header{.column_major = RE2::PartialMatch(text, R"('fortran_order':\s*True)"),
                .data = file.substr(length)};
  std::string shape;
  if (!RE2::PartialMatch(text, R"('descr':\s*('[^']*'|\[))", &header.type) ||
      !RE2::PartialMatch(text, R"('shape':\s*\(([^)]*)\))", &shape)) {
    return std::nullopt;
  }
  for (const std::string_view size : absl::StrSplit(shape, ',', absl::SkipWhitespace())) {
    if (!absl::SimpleAtoi(size, &header.shape.emplace_back()) || header.shape.back() < 0) {
      return std::nullopt;
    }
  }
  return header;
}

template <typename T>
std::string TypeCode() {
  const std::string_view integer = std::is_signed_v<T> ? "i" : "u";
  return absl::StrCat(sizeof(T) == 1 ? "'|" : "'<", std::is_integral_v<T> ? integer : "f",
                      sizeof(T), "'");
}

// Makes `matrix` the alternative whose NumPy code is `code`, if there is one.
template <typename... T>
bool ChooseType(std::string_view code, std::variant<NpyFile::Matrix<T>...>& matrix) {
  return ((code == TypeCode<T>() && (matrix = NpyFile::Matrix<T>(), true)) || ...);
}

}  // namespace

absl::StatusOr<NpyFile> NpyFile::Open(const Path& path) {
  NpyFile array;
  array.name_ = path.native();
  KHOP_ASSIGN_OR_RETURN(array.file_, MappedFile::Open(path));
  const std::optional<Header> header = ParseHeader(array.file_.text());
  if (!header || reinterpret_cast<uintptr_t>(header->data.data()) % sizeof(int64_t) != 0) {
    return Invalid(array.name_, " is not an array as numpy.save writes it");
  }
  if (!ChooseType(header->type, array.values_)) {
    return Invalid(array.name_, " has the type ", Quoted(header->type),
                   "; save it as little-endian integers, float32 or float64");
  }
  if (header->shape.empty() || header->shape.size() > 2) {
    return Invalid(array.name_, " has ", header->shape.size(), " dimensions, not 1 or 2");
  }
  array.rows_ = header->shape[0];
  array.columns_ = header->shape.size() == 2 ? header->shape[1] : 1;
  const bool whole = std::visit(
      [&]<typename T>(Matrix<T>& matrix) {
        matrix = {.data = reinterpret_cast<const T*>(header->data.data()),
                  .row_stride = header->column_major ? 1 : array.columns_,
                  .column_stride = header->column_major ? array.rows_ : 1};
        return absl::uint128(array.rows_) * array.columns_ <= header->data.size() / sizeof(T);
      },
      array.values_);
  if (!whole) {
    return Invalid(array.name_, " is cut short: its header promises ", array.rows_, " x ",
                   array.columns_, " values");
  }
  return array;
}

void NpyFile::Transpose() {
  std::swap(rows_, columns_);
  transposed_ = !transposed_;
  std::visit([](auto& matrix) { std::swap(matrix.row_stride, matrix.column_stride); }, values_);
}

absl::Status NpyFile::At(int64_t row, int64_t column, const absl::Status& status) const {
  if (transposed_) std::swap(row, column);
  return Within(status, name_, ", row ", row, ", column ", column, " (from 0)");
}

}  // namespace khop
