#include "ingest/result_table.h"

#include <algorithm>
#include <optional>

#include "absl/strings/match.h"
#include "ingest/results/row_sink.h"
#include "ingest/tables/cells.h"

namespace khop {
namespace {

namespace fs = std::filesystem;

enum class Format : uint8_t { kCsv, kGzippedCsv, kParquet };

std::optional<Format> FormatOf(const Path& path) {
  if (absl::EndsWithIgnoreCase(path.native(), ".csv")) return Format::kCsv;
  if (absl::EndsWithIgnoreCase(path.native(), ".csv.gz")) return Format::kGzippedCsv;
  if (absl::EndsWithIgnoreCase(path.native(), ".parquet")) return Format::kParquet;
  return std::nullopt;
}

// Collects rows into blocks, for a draft in a hidden folder beside the table's path.
class DraftTable final : public ResultTable {
 public:
  DraftTable(Path path, ResultLayout layout, bool replace, ScratchFolder folder)
      : path_(std::move(path)),
        layout_(std::move(layout)),
        replace_(replace),
        folder_(std::move(folder)) {}

  absl::Status Open() {
    const std::optional<Format> format = FormatOf(path_);
    SinkOrError sink = format == Format::kParquet
                           ? NewParquetSink(draft(), layout_)
                           : NewCsvSink(draft(), layout_, format == Format::kGzippedCsv);
    if (!sink.ok()) return Named(sink.status());
    sink_ = *std::move(sink);
    return absl::OkStatus();
  }

  absl::Status Append(std::span<const std::string> ids, std::span<const int32_t> labels,
                      std::span<const float> values) override {
    // Makes row groups large enough for their readers, and bounds the memory at a few times this.
    constexpr size_t kBlockBytes = size_t{32} << 20;
    KHOP_RETURN_IF_ERROR(Named(Check(ids, labels, values)));
    const size_t width = layout_.value_names.size();
    for (size_t row = 0; row < ids.size(); ++row) {
      const std::span<const float> own = values.subspan(row * width, width);
      rows_.ids.push_back(ids[row]);
      rows_.values.insert(rows_.values.end(), own.begin(), own.end());
      held_bytes_ += sizeof(std::string) + ids[row].size() + own.size_bytes();
      if (!labels.empty()) {
        rows_.labels.push_back(labels[row]);
        held_bytes_ += layout_.classes[labels[row]].size();
      }
      if (held_bytes_ >= kBlockBytes) KHOP_RETURN_IF_ERROR(Flush());
    }
    return absl::OkStatus();
  }

  absl::Status Publish() override {
    KHOP_RETURN_IF_ERROR(Flush());
    KHOP_RETURN_IF_ERROR(Named(sink_->Close()));
    KHOP_RETURN_IF_ERROR(Named(Sync(draft())));
    // Another file may have appeared meanwhile.
    KHOP_RETURN_IF_ERROR(CheckPath(path_, replace_));
    std::error_code error;
    fs::rename(draft(), path_, error);
    return error ? SystemError(error, "cannot write ", path_.native()) : absl::OkStatus();
  }

 private:
  Path draft() const { return folder_.path() / "table"; }

  absl::Status Named(const absl::Status& status) const {
    return Within(status, "cannot write ", path_.native());
  }

  absl::Status Check(std::span<const std::string> ids, std::span<const int32_t> labels,
                     std::span<const float> values) const {
    if (labels.size() != (layout_.classes.empty() ? 0 : ids.size()) ||
        values.size() != ids.size() * layout_.value_names.size()) {
      return Invalid(labels.size(), " labels and ", values.size(), " values do not fit ",
                     ids.size(), " rows");
    }
    for (const int32_t label : labels) {
      if (label < 0 || label >= layout_.classes.size())
        return Invalid("there is no class number ", label);
    }
    for (int64_t ignored = 0; const std::string& id : ids) {
      if (layout_.integer_ids && !ParseExactInteger(id, ignored))
        return Invalid("the id ", Quoted(id), " is not an integer");
    }
    return absl::OkStatus();
  }

  absl::Status Flush() {
    if (rows_.ids.empty()) return absl::OkStatus();
    KHOP_RETURN_IF_ERROR(Named(sink_->Write(rows_)));
    rows_.ids.clear();
    rows_.labels.clear();
    rows_.values.clear();
    held_bytes_ = 0;
    return absl::OkStatus();
  }

  Path path_;
  ResultLayout layout_;
  bool replace_;
  ScratchFolder folder_;
  std::unique_ptr<RowSink> sink_;
  ResultRows rows_;
  size_t held_bytes_ = 0;
};

}  // namespace

std::vector<std::string> ColumnNames(const ResultLayout& layout) {
  std::vector<std::string> names = {"id", "label"};
  if (layout.classes.empty()) names.pop_back();
  names.insert(names.end(), layout.value_names.begin(), layout.value_names.end());
  return names;
}

absl::Status ResultTable::CheckPath(const Path& path, bool replace) {
  if (!FormatOf(path)) {
    return Invalid("cannot tell the format of ", path.native(),
                   "; end its name with .csv, .csv.gz or .parquet");
  }
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (!fs::exists(status)) return absl::OkStatus();
  if (!fs::is_regular_file(status)) return Invalid(path.native(), " is not a regular file");
  if (replace) return absl::OkStatus();
  return absl::AlreadyExistsError(
      absl::StrCat(path.native(), " exists; pass --force to replace it"));
}

absl::StatusOr<std::unique_ptr<ResultTable>> ResultTable::Create(const Path& path,
                                                                 ResultLayout layout,
                                                                 bool replace) {
  KHOP_RETURN_IF_ERROR(CheckPath(path, replace));
  std::vector<std::string> names = ColumnNames(layout);
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end()) {
    return Invalid(path.native(), " would have two columns named ", Quoted(*twice));
  }
  const Path parent = path.has_parent_path() ? path.parent_path() : ".";
  KHOP_RETURN_IF_ERROR(MakeFolders(parent));
  const Path prefix = parent / absl::StrCat(".", path.filename().native(), ".draft-");
  ScratchFolder::RemoveAbandoned(prefix);
  absl::StatusOr<ScratchFolder> folder = ScratchFolder::Create(prefix);
  KHOP_RETURN_IF_ERROR(Within(folder.status(), "cannot write ", path.native()));
  auto table = std::make_unique<DraftTable>(path, std::move(layout), replace, *std::move(folder));
  KHOP_RETURN_IF_ERROR(table->Open());
  return table;
}

}  // namespace khop
