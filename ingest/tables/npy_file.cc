#include "ingest/tables/npy_file.h"

#include <re2/re2.h>
#include <zip.h>

#include <algorithm>
#include <cstring>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "ingest/array.h"
#include "ingest/tables/cells.h"

namespace khop {
namespace {

constexpr size_t kMaxHeaderBytes = 1 << 16;

// Fills in all but `storage`. `file` need not hold all of the data.
absl::Status ParseHeader(std::string_view name, std::string_view file, NpyFile& array) {
  absl::Status foreign = Invalid(name, " is not an array as numpy.save writes it");
  if (!absl::ConsumePrefix(&file, "\x93NUMPY") || file.size() < 6) return foreign;
  const size_t length_bytes = file[0] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &file[2], length_bytes);
  file.remove_prefix(2 + length_bytes);
  if (length > kMaxHeaderBytes) return Invalid(name, " has a header above the limit of 64 KiB");
  const std::string_view header = file.substr(0, length);
  array.data = file.substr(header.size());
  std::string type;
  std::string sizes;
  if (!RE2::PartialMatch(header, R"('descr':\s*'?([^']*))", &type) ||
      !RE2::PartialMatch(header, R"('shape':\s*\(([^)]*)\))", &sizes)) {
    return foreign;
  }
  if (!RE2::FullMatch(type, "[<>|=](b1|[iu][1248]|f[248])")) {
    return Invalid(name, " has the type ", Quoted(type),
                   "; save it as booleans, integers or floats");
  }
  array.big_endian = type[0] == '>';
  array.kind = type[1];
  array.item_bytes = type[2] - '0';
  std::vector<int64_t> shape;
  for (const std::string_view size : absl::StrSplit(sizes, ',', absl::SkipWhitespace())) {
    if (!absl::SimpleAtoi(size, &shape.emplace_back()) || shape.back() < 0) return foreign;
  }
  if (shape.size() > 2) return Invalid(name, " has ", shape.size(), " dimensions, not 1 or 2");
  shape.resize(2, 1);
  array.rows = shape[0];
  array.columns = shape[1];
  const bool by_column = RE2::PartialMatch(header, R"('fortran_order':\s*True)");
  array.row_stride = by_column ? 1 : array.columns;
  array.column_stride = by_column ? array.rows : 1;
  return absl::OkStatus();
}

bool Holds(const NpyFile& array, size_t data_bytes) {
  return absl::uint128(array.rows) * array.columns <= data_bytes / array.item_bytes;
}

absl::Status CutShort(std::string_view name, const NpyFile& array) {
  return Invalid(name, " is cut short: its header promises ", array.rows, " x ", array.columns,
                 " values");
}

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

absl::StatusOr<Archive> OpenArchive(const Path& path) {
  KHOP_RETURN_IF_ERROR(OpenRegular(path).status());
  Archive archive(zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard);
  if (archive != nullptr) return archive;
  return Invalid(path.native(), " is not a whole archive as numpy.savez writes it");
}

// Memory grows with the bytes that really come, and only as far as the header asks.
absl::Status Unpack(const Path& path, Array<char>& bytes) {
  constexpr size_t kPieceBytes = 1 << 20;
  KHOP_ASSIGN_OR_RETURN(const Archive archive, OpenArchive(path.parent_path()));
  const std::string name =
      absl::StrCat(absl::StripSuffix(path.filename().native(), ".npy"), ".npy");
  zip_stat_t listed{};
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> member(
      zip_stat(archive.get(), name.c_str(), 0, &listed) == 0
          ? zip_fopen(archive.get(), name.c_str(), 0)
          : nullptr,
      zip_fclose);
  if (member == nullptr)
    return Invalid("cannot read ", path.native(), ": ", zip_strerror(archive.get()));
  while (true) {
    const size_t held = bytes.size();
    const zip_int64_t count = zip_fread(member.get(), bytes.extend(kPieceBytes), kPieceBytes);
    if (count < 0)
      return Invalid("cannot read ", path.native(), ": ", zip_file_strerror(member.get()));
    bytes.resize(held + count);
    NpyFile array;
    KHOP_RETURN_IF_ERROR(ParseHeader(path.native(), {bytes.data(), bytes.size()}, array));
    if (!Holds(array, listed.size)) return CutShort(path.native(), array);
    if (count == 0) return absl::OkStatus();
    if (array.data.size() > kPieceBytes && Holds(array, array.data.size() - kPieceBytes)) {
      return Invalid(path.native(), " holds more than its header says");
    }
  }
}

}  // namespace

absl::StatusOr<NpyFile> NpyFile::Open(const Path& path) {
  NpyFile array;
  std::string_view content;
  if (IsNpz(path.parent_path())) {
    const auto bytes = std::make_shared<Array<char>>();
    KHOP_RETURN_IF_ERROR(Unpack(path, *bytes));
    content = {bytes->data(), bytes->size()};
    array.storage = bytes;
  } else {
    KHOP_ASSIGN_OR_RETURN(const MappedFile file, MappedFile::Open(path));
    content = file.text();
    array.storage = std::make_shared<MappedFile>(file);
  }
  KHOP_RETURN_IF_ERROR(ParseHeader(path.native(), content, array));
  if (!Holds(array, array.data.size())) return CutShort(path.native(), array);
  return array;
}

bool IsNpz(const Path& path) { return path.extension() == ".npz"; }

absl::StatusOr<std::vector<std::string>> ListNpz(const Path& path) {
  KHOP_ASSIGN_OR_RETURN(const Archive archive, OpenArchive(path));
  std::vector<std::string> names;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    if (const char* const name = zip_get_name(archive.get(), i, 0)) names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace khop
