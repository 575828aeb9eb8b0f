#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/files.h"

namespace arrow::io {
class InputStream;
}

namespace khop {

// Streams the rows of a delimited text file, plain or gzip, with their line numbers. Cells come
// without quotes and surrounding spaces, and blank rows are passed over.
class CsvFile {
 public:
  using Cells = std::span<const std::string_view>;

  // The header is the first line that `is_header` accepts when split at commas, semicolons, tabs
  // or bars. `example` is a header to show if there is none.
  static absl::StatusOr<CsvFile> Open(
      const Path& path, absl::FunctionRef<bool(std::span<const std::string>)> is_header,
      std::string_view example);

  const Path& path() const { return path_; }
  const std::vector<std::string>& header() const { return header_; }
  char delimiter() const { return delimiter_; }
  // Lines with text above the header.
  int title_lines() const { return title_lines_; }

  absl::Status ForEachRow(absl::FunctionRef<absl::Status(Cells)> visit);

  // Says where in the row being visited `status` arose.
  absl::Status At(size_t column, const absl::Status& status) const;

 private:
  absl::Status ReadMore();
  absl::Status VisitBlock(absl::FunctionRef<absl::Status(Cells)> visit);

  Path path_;
  std::shared_ptr<arrow::io::InputStream> stream_;
  // Read and not yet parsed.
  std::string pending_;
  bool at_end_ = false;
  int64_t line_ = 0;
  std::vector<std::string> header_;
  char delimiter_ = ',';
  int title_lines_ = 0;
};

}  // namespace khop
