#pragma once

#include <memory>
#include <string>

#include "base/files.h"

namespace arrow::io {
class InputStream;
}

namespace khop {

// Also the limit for a cell.
inline constexpr size_t kMaxRowBytes = 16 << 20;

// "edges.csv" for "edges.csv.gz".
Path WithoutCompression(const Path& path);

// Streams a text file, plain or compressed, as UTF-8 with "\n" for every line break.
class LineReader {
 public:
  // An empty `encoding` is UTF-8.
  static absl::StatusOr<LineReader> Open(const Path& path, const std::string& encoding);

  // Whole lines, about 1 MiB of them. Empty at the end.
  absl::StatusOr<std::string> ReadLines();
  // The same, cut anywhere.
  absl::StatusOr<std::string> ReadText();

  double share_read() const;

 private:
  absl::Status Transcode(std::string& text);

  std::string name_;
  std::string encoding_;
  int64_t file_bytes_ = 0;
  std::shared_ptr<arrow::io::InputStream> file_;
  std::shared_ptr<arrow::io::InputStream> stream_;
  std::shared_ptr<void> converter_;
  // Read, but not yet a whole character or a whole line.
  std::string partial_character_;
  std::string partial_line_;
  bool at_start_ = true;
  bool after_return_ = false;
};

}  // namespace khop
