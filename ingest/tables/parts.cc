#include "ingest/tables/parts.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "ingest/tables/line_reader.h"
#include "ingest/tables/npy_file.h"
#include "ingest/tables/text_formats.h"

namespace khop {
namespace {

namespace fs = std::filesystem;

class WithConstants final : public TableFile {
 public:
  WithConstants(std::unique_ptr<TableFile> file, const Part& part) : file_(std::move(file)) {
    info_ = file_->info();
    for (const auto& [name, value] : part.constants) {
      info_.header.push_back(name);
      if (!info_.types.empty()) info_.types.emplace_back();
      values_.push_back(value == "__HIVE_DEFAULT_PARTITION__" ? "" : value);
    }
  }

  absl::StatusOr<std::unique_ptr<Block>> Next() override {
    KHOP_ASSIGN_OR_RETURN(std::unique_ptr<Block> block, file_->Next());
    if (block == nullptr) return block;
    return std::make_unique<Widened>(*this, std::move(block));
  }
  double share_read() const override { return file_->share_read(); }

 private:
  class Widened final : public Block {
   public:
    Widened(const WithConstants& table, std::unique_ptr<Block> block)
        : table_(table), block_(std::move(block)) {}

    absl::Status Decode() override { return block_->Decode(); }
    size_t rows() const override { return block_->rows(); }
    absl::StatusOr<Cells> Read(size_t column) const override {
      const size_t stored = table_.file_->info().header.size();
      if (column < stored) return block_->Read(column);
      Cells cells{.block = this, .column = column};
      cells.texts.assign(rows(), table_.values_[column - stored]);
      return cells;
    }
    absl::Status At(size_t row, size_t column, const absl::Status& status) const override {
      return block_->At(row, column, status);
    }

   private:
    const WithConstants& table_;
    std::unique_ptr<Block> block_;
  };

  std::unique_ptr<TableFile> file_;
  std::vector<std::string> values_;
};

absl::Status AddFolder(const Part& folder, std::vector<Part>& parts) {
  KHOP_ASSIGN_OR_RETURN(std::vector<std::string> names, ListFolder(folder.path));
  std::ranges::sort(names, [](const std::string& a, const std::string& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  });
  for (const std::string& name : names) {
    if (name.starts_with('.') || name.starts_with('_')) continue;
    Part part{folder.path / name, 0, folder.constants};
    std::error_code ignored;
    if (fs::is_directory(part.path, ignored)) {
      if (absl::StrContains(name, '=')) part.constants.emplace_back(absl::StrSplit(name, '='));
      KHOP_RETURN_IF_ERROR(AddFolder(part, parts));
    } else {
      part.bytes = static_cast<int64_t>(fs::file_size(part.path, ignored));
      if (part.bytes != 0) parts.push_back(std::move(part));
    }
  }
  return absl::OkStatus();
}

TableOrError OpenByEnding(const Path& path, const TableOptions& options) {
  const std::string ending = absl::AsciiStrToLower(WithoutCompression(path).extension().native());
  if (ending == ".parquet" || ending == ".pq") return OpenParquet(path);
  if (ending == ".npy" || IsNpz(path.parent_path())) return OpenArray(path, options.shape);
  if (ending == ".json") return OpenIndexLists(path, options.text);
  if (IsNpz(path)) {
    return Invalid(path.native(), " holds several arrays; name one, as in ", path.native(),
                   "/NAME, or import the file as a whole");
  }
  constexpr std::string_view kForeign =
      ".arrow .avro .feather .gexf .gml .graphml .h5 .jsonl .mat .ods .orc .pickle .pkl .pt .pth "
      ".rds .tar .tgz .xls .xlsx .xz .zip ";
  if (!ending.empty() && absl::StrContains(kForeign, ending + " ")) {
    return Invalid(path.native(), ": import reads no ", ending,
                   " files; unpack it, or save it as CSV, Parquet or .npy");
  }
  return OpenText(path, options);
}

}  // namespace

absl::StatusOr<std::vector<Part>> ListParts(std::span<const Path> paths) {
  std::vector<Part> parts;
  for (const Path& path : paths) {
    std::error_code ignored;
    const size_t before = parts.size();
    if (fs::is_directory(path, ignored)) {
      KHOP_RETURN_IF_ERROR(AddFolder({path}, parts));
    } else {
      const Path file = IsNpz(path.parent_path()) ? path.parent_path() : path;
      parts.push_back({path, static_cast<int64_t>(fs::file_size(file, ignored))});
    }
    if (parts.size() == before) return Invalid("the folder ", path.native(), " holds no data");
  }
  return parts;
}

TableOrError OpenPart(const Part& part, const TableOptions& options) {
  KHOP_ASSIGN_OR_RETURN(std::unique_ptr<TableFile> file, OpenByEnding(part.path, options));
  if (part.constants.empty()) return file;
  return std::make_unique<WithConstants>(std::move(file), part);
}

absl::StatusOr<std::optional<std::array<int64_t, 3>>> ReadMatrixSize(const Path& path,
                                                                     const TextOptions& options) {
  // Whatever is wrong with another kind of file is said when that is read.
  absl::StatusOr<LineReader> reader = LineReader::Open(path, options.encoding);
  if (!reader.ok() ||
      !IsMatrixMarket(absl::StripLeadingAsciiWhitespace(reader->ReadText().value_or(""))))
    return std::nullopt;
  KHOP_ASSIGN_OR_RETURN(const auto file, OpenText(path, {options}));
  return file->info().matrix_size;
}

}  // namespace khop
