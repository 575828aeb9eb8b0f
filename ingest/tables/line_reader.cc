#include "ingest/tables/line_reader.h"

#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/util/compression.h>
#include <iconv.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "ingest/tables/arrow_status.h"
#include "ingest/tables/cells.h"
#include "ingest/tables/row_filter.h"

namespace khop {
namespace {

constexpr size_t kPieceBytes = 1 << 20;

arrow::Compression::type CompressionOf(const Path& path) {
  const std::string ending = absl::AsciiStrToLower(path.extension().native());
  if (ending == ".gz") return arrow::Compression::GZIP;
  if (ending == ".zst" || ending == ".zstd") return arrow::Compression::ZSTD;
  return ending == ".bz2" ? arrow::Compression::BZ2 : arrow::Compression::UNCOMPRESSED;
}

arrow::Result<std::shared_ptr<arrow::io::InputStream>> Decompress(
    std::shared_ptr<arrow::io::InputStream> file, arrow::Compression::type compression) {
  if (compression == arrow::Compression::UNCOMPRESSED) return file;
  ARROW_ASSIGN_OR_RAISE(auto codec, arrow::util::Codec::Create(compression));
  return arrow::io::CompressedInputStream::Make(codec.get(), file, arrow::system_memory_pool());
}

}  // namespace

Path WithoutCompression(const Path& path) {
  return CompressionOf(path) == arrow::Compression::UNCOMPRESSED ? path
                                                                 : Path(path).replace_extension();
}

absl::StatusOr<LineReader> LineReader::Open(const Path& path, const std::string& encoding) {
  LineReader reader;
  reader.name_ = path.native();
  reader.encoding_ = encoding;
  KHOP_ASSIGN_OR_RETURN(OpenFile file, OpenRegular(path));
  reader.file_bytes_ = static_cast<int64_t>(file.size);
  KHOP_ASSIGN_OR_RETURN(reader.file_,
                        FromArrow(arrow::io::ReadableFile::Open(file.descriptor.release(),
                                                                arrow::system_memory_pool()),
                                  reader.name_));
  KHOP_ASSIGN_OR_RETURN(reader.stream_,
                        FromArrow(Decompress(reader.file_, CompressionOf(path)), reader.name_));
  if (encoding.empty()) return reader;
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    return Invalid("--encoding: ", Quoted(encoding), " is unknown; `iconv -l` lists the names");
  }
  reader.converter_.reset(converter, iconv_close);
  return reader;
}

absl::Status LineReader::Transcode(std::string& text) {
  const bool at_end = text.empty();
  std::string input = partial_character_ + text;
  text.resize(4 * input.size() + 16);
  char* in = input.data();
  char* out = text.data();
  size_t in_left = input.size();
  size_t out_left = text.size();
  if (!input.empty() && iconv(converter_.get(), &in, &in_left, &out, &out_left) == -1 &&
      (errno != EINVAL || at_end)) {
    return Invalid(name_, " is not ", encoding_, " text at ", Quoted({in, in_left}),
                   "; check --encoding");
  }
  // Some encodings hold a letter back in case an accent follows.
  if (at_end) iconv(converter_.get(), nullptr, nullptr, &out, &out_left);
  partial_character_.assign(in, in_left);
  text.resize(out - text.data());
  return absl::OkStatus();
}

absl::StatusOr<std::string> LineReader::ReadText() {
  while (true) {
    std::string text(kPieceBytes, '\0');
    KHOP_ASSIGN_OR_RETURN(const int64_t count,
                          FromArrow(stream_->Read(kPieceBytes, text.data()), name_));
    text.resize(count);
    if (converter_ != nullptr) KHOP_RETURN_IF_ERROR(Transcode(text));
    if (std::exchange(at_start_, false) && text.starts_with(kByteOrderMark)) {
      text.erase(0, kByteOrderMark.size());
    }
    if (std::exchange(after_return_, text.ends_with('\r')) && text.starts_with('\n'))
      text.erase(0, 1);
    if (absl::StrContains(text, '\r')) absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &text);
    if (count == 0 || !text.empty()) return text;
  }
}

absl::StatusOr<std::string> LineReader::ReadLines() {
  while (partial_line_.size() <= kMaxRowBytes) {
    KHOP_ASSIGN_OR_RETURN(const std::string text, ReadText());
    if (text.empty()) return std::exchange(partial_line_, {});
    const size_t end = text.rfind('\n') + 1;
    partial_line_.append(text, 0, end == 0 ? text.size() : end);
    if (end > 0) return std::exchange(partial_line_, text.substr(end));
  }
  return std::exchange(partial_line_, {});
}

double LineReader::share_read() const {
  return static_cast<double>(file_->Tell().ValueOr(0)) /
         static_cast<double>(std::max<int64_t>(file_bytes_, 1));
}

}  // namespace khop
