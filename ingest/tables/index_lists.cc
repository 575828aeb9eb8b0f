// Sparse features as one JSON object, such as {"17": [0, 5], "18": []}: a table of ids and lists.
#include <nlohmann/json.hpp>

#include "ingest/input_graph.h"
#include "ingest/tables/line_reader.h"
#include "ingest/tables/table_file.h"

namespace khop {
namespace {

using Json = nlohmann::json;

// Lets the JSON parser stream from a `LineReader`.
class TextBuffer final : public std::streambuf {
 public:
  explicit TextBuffer(LineReader reader) : reader_(std::move(reader)) {}
  const absl::Status& status() const { return text_.status(); }

 private:
  int_type underflow() override {
    text_ = reader_.ReadText();
    if (!text_.ok() || text_->empty()) return traits_type::eof();
    setg(text_->data(), text_->data(), text_->data() + text_->size());
    return traits_type::to_int_type(text_->front());
  }

  LineReader reader_;
  absl::StatusOr<std::string> text_{""};
};

class IndexLists final : public TableFile {
 public:
  absl::Status Load(const Path& path, LineReader reader) {
    info_ = {.name = path.native(),
             .header = {"id", "indices"},
             .has_header = true,
             .holds_indices = true};
    TextBuffer buffer(std::move(reader));
    std::istream stream(&buffer);
    absl::Status status;
    try {
      std::ignore = Json::parse(stream, std::bind_front(&IndexLists::Take, this));
    } catch (const Json::exception& error) {
      const std::string_view reason = error.what();
      status = Invalid(info_.name,
                       " is not JSON in UTF-8: ", reason.substr(0, reason.find("; last read")));
    } catch (const std::invalid_argument&) {
      status = Invalid(info_.name, ids_.empty() ? "" : ", id " + Quoted(ids_[ids_.size() - 1]),
                       R"(: expected a list of feature indices for each id, as in {"7": [0, 5]})");
    }
    return buffer.status().ok() ? status : buffer.status();
  }

  absl::StatusOr<std::unique_ptr<Block>> Next() override {
    constexpr size_t kRowsPerBlock = 1024;
    if (read_ == ends_.size()) return nullptr;
    const size_t end = std::min(ends_.size(), read_ + kRowsPerBlock);
    return std::make_unique<Rows>(*this, std::exchange(read_, end), end);
  }

  double share_read() const override {
    return static_cast<double>(read_) / static_cast<double>(std::max<size_t>(ends_.size(), 1));
  }

 private:
  class Rows final : public Block {
   public:
    Rows(const IndexLists& table, size_t begin, size_t end)
        : table_(table), begin_(begin), end_(end) {}

    size_t rows() const override { return end_ - begin_; }

    absl::StatusOr<Cells> Read(size_t column) const override {
      Cells cells{.block = this, .column = column};
      if (column == 0) {
        for (size_t row = begin_; row < end_; ++row) cells.texts.push_back(table_.ids_[row]);
        return cells;
      }
      const uint64_t first = begin_ == 0 ? 0 : table_.ends_[begin_ - 1];
      cells.kind = Cells::Kind::kInteger;
      for (size_t row = begin_; row < end_; ++row) cells.ends.push_back(table_.ends_[row] - first);
      cells.integers.assign(table_.indices_.data() + first,
                            table_.indices_.data() + table_.ends_[end_ - 1]);
      return cells;
    }

    absl::Status At(size_t row, size_t /*column*/, const absl::Status& status) const override {
      return Within(status, table_.info_.name, ", id ", Quoted(table_.ids_[begin_ + row]));
    }

   private:
    const IndexLists& table_;
    size_t begin_;
    size_t end_;
  };

  // Returns whether the parser should keep the part, which it does only with the outer ones.
  bool Take(int depth, Json::parse_event_t event, const Json& part) {
    using enum Json::parse_event_t;
    if (depth == 1 && event == key) {
      ids_.push_back(part.get_ref<const std::string&>());
      ends_.push_back(indices_.size());
      return false;
    }
    if (depth == 2 && event == value && part.is_number_unsigned() && part <= kMaxInputVertices) {
      indices_.push_back(part);
      ++ends_[ends_.size() - 1];
      return false;
    }
    if (depth == 0 ? event == object_start || event == object_end
                   : depth == 1 && (event == array_start || event == array_end))
      return true;
    throw std::invalid_argument("not a list of indices");
  }

  Texts ids_;
  Array<uint64_t> ends_;
  Array<uint32_t> indices_;
  size_t read_ = 0;
};

}  // namespace

TableOrError OpenIndexLists(const Path& path, const TextOptions& options) {
  KHOP_ASSIGN_OR_RETURN(LineReader reader, LineReader::Open(path, options.encoding));
  auto table = std::make_unique<IndexLists>();
  KHOP_RETURN_IF_ERROR(table->Load(path, std::move(reader)));
  return table;
}

}  // namespace khop
