#include <arrow/io/file.h>
#include <arrow/util/compression.h>
#include <re2/re2.h>
#include <tbb/parallel_for.h>

#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "ingest/results/row_sink.h"
#include "ingest/results/write_status.h"

namespace khop {
namespace {

// Whether a spreadsheet would run it, or it starts with the apostrophe that prevents that.
bool NeedsApostrophe(std::string_view text) {
  static const RE2 kPlainNumber(R"([-+](\d+\.?\d*|\.\d+))");
  return text.substr(0, 1).find_first_of("=+-@\t\r'") == 0 && !RE2::FullMatch(text, kPlainNumber);
}

// Beyond RFC 4180, some spreadsheets split at semicolons and tabs, and some readers trim spaces.
bool NeedsQuotes(std::string_view text) {
  return text.empty() || text.find_first_of(",\"\r\n;\t") != std::string_view::npos ||
         text.starts_with(' ') || text.ends_with(' ');
}

void AppendText(std::string* out, std::string_view text) {
  const std::string_view mark = NeedsApostrophe(text) ? "'" : "";
  if (NeedsQuotes(text)) {
    absl::StrAppend(out, "\"", mark, absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
  } else {
    absl::StrAppend(out, mark, text);
  }
}

void AppendValues(std::span<const float> values, std::string& out) {
  std::array<char, 32> cell = {','};
  for (const float value : values) {
    // Few readers take "-nan".
    const float shown = std::isnan(value) ? NAN : value;
    out.append(cell.data(), std::to_chars(cell.begin() + 1, cell.end(), shown).ptr - cell.data());
  }
}

// A gzip file is a series of members, so each piece can be packed by itself.
arrow::Status Gzip(std::string& text) {
  // Digits shrink little further at the slower levels.
  constexpr int kLevel = 1;
  ARROW_ASSIGN_OR_RAISE(const auto codec,
                        arrow::util::Codec::Create(arrow::Compression::GZIP, kLevel));
  const auto* const bytes = reinterpret_cast<const uint8_t*>(text.data());
  std::string packed(codec->MaxCompressedLen(std::ssize(text), bytes), '\0');
  ARROW_ASSIGN_OR_RAISE(const int64_t size,
                        codec->Compress(std::ssize(text), bytes, std::ssize(packed),
                                        reinterpret_cast<uint8_t*>(packed.data())));
  text.assign(packed, 0, size);
  return arrow::Status::OK();
}

class CsvSink final : public RowSink {
 public:
  CsvSink(const ResultLayout& layout, bool gzip) : layout_(layout), gzip_(gzip) {
    for (const std::string& name : layout.classes) AppendText(&labels_.emplace_back(","), name);
  }

  arrow::Status Open(const Path& path) {
    ARROW_ASSIGN_OR_RAISE(file_, arrow::io::FileOutputStream::Open(path));
    std::string header = absl::StrJoin(ColumnNames(layout_), ",", AppendText) + "\n";
    if (gzip_) ARROW_RETURN_NOT_OK(Gzip(header));
    return file_->Write(header);
  }

  absl::Status Write(const ResultRows& rows) override {
    constexpr size_t kCellsPerPiece = 1 << 16;
    const size_t step = kCellsPerPiece / (layout_.value_names.size() + 1) + 1;
    const size_t count = (rows.ids.size() + step - 1) / step;
    pieces_.resize(count);
    std::vector<arrow::Status> outcomes(count);
    tbb::parallel_for(size_t{0}, count, [&](size_t i) {
      // Neighbouring strings share cache lines, so each grows on its thread's stack.
      std::string text = std::move(pieces_[i]);
      Format(rows, i * step, std::min((i + 1) * step, rows.ids.size()), text);
      if (gzip_) outcomes[i] = Gzip(text);
      pieces_[i] = std::move(text);
    });
    for (size_t i = 0; i < count; ++i) {
      KHOP_RETURN_IF_ERROR(FromWrite(outcomes[i].ok() ? file_->Write(pieces_[i]) : outcomes[i]));
    }
    return absl::OkStatus();
  }

  absl::Status Close() override { return FromWrite(file_->Close()); }

 private:
  void Format(const ResultRows& rows, size_t begin, size_t end, std::string& text) const {
    const size_t width = layout_.value_names.size();
    text.clear();
    for (size_t row = begin; row < end; ++row) {
      if (layout_.integer_ids) {
        text += rows.ids[row];
      } else {
        AppendText(&text, rows.ids[row]);
      }
      if (!labels_.empty()) text += labels_[rows.labels[row]];
      AppendValues(std::span(rows.values).subspan(row * width, width), text);
      text += '\n';
    }
  }

  const ResultLayout& layout_;
  bool gzip_;
  // Each class as a cell, with the comma before it.
  std::vector<std::string> labels_;
  std::vector<std::string> pieces_;
  std::shared_ptr<arrow::io::OutputStream> file_;
};

}  // namespace

SinkOrError NewCsvSink(const Path& path, const ResultLayout& layout, bool gzip) {
  auto sink = std::make_unique<CsvSink>(layout, gzip);
  KHOP_RETURN_IF_ERROR(FromWrite(sink->Open(path)));
  return sink;
}

}  // namespace khop
