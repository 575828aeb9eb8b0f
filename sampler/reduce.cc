#include "sampler/reduce.h"

#include <algorithm>
#include <cstring>

#include "base/buffer.h"
#include "sampler/fold_rows.h"

namespace khop {
namespace {

constexpr size_t kRowsPerFold = 16;
// So many rows ahead are on their way from memory.
constexpr size_t kLead = 16;

// The addresses of rows, located a stretch at a time so that a hub takes no more memory.
class RowWindow {
 public:
  RowWindow(const StoredGraph& graph, ColumnRef column, std::span<const Row> rows)
      : graph_(graph), column_(column), left_(rows) {}

  // Gives the next `count`, which are at most `kRowsPerFold`. `kLead` more addresses follow them.
  absl::StatusOr<const std::byte* const*> Take(size_t count) {
    if (next_ + count + kLead > end_) [[unlikely]] {
      KHOP_RETURN_IF_ERROR(Refill());
    }
    left_ = left_.subspan(count);
    return &addresses_[std::exchange(next_, next_ + count)];
  }

 private:
  static constexpr size_t kSize = 2048;

  absl::Status Refill() {
    const size_t size = std::min(left_.size(), kSize);
    KHOP_RETURN_IF_ERROR(LocateRows(graph_, column_, left_.first(size), addresses_.data()));
    std::fill_n(&addresses_[size], kLead, addresses_[size - 1]);
    next_ = 0;
    end_ = size == left_.size() ? size + kLead : size;
    return absl::OkStatus();
  }

  const StoredGraph& graph_;
  ColumnRef column_;
  std::span<const Row> left_;
  std::array<const std::byte*, kSize + kLead> addresses_;
  size_t next_ = 0;
  size_t end_ = 0;
};

double FactorOf(Reduction reduction, int64_t rows) {
  return reduction == Reduction::kMean ? 1 / static_cast<double>(rows) : 1;
}

}  // namespace

absl::StatusOr<size_t> WidthOf(const Schema& schema, const ReduceSpec& spec) {
  if (spec.reduction > Reduction::kMax) {
    return Invalid("there is no reduction number ", std::to_underlying(spec.reduction));
  }
  KHOP_RETURN_IF_ERROR(RowBytes(schema, spec.column).status());
  const Table& table = schema.tables[spec.column.table];
  if (spec.column.column != kDestinationOfEdge) {
    const Column& column = table.columns[spec.column.column];
    if (std::ranges::contains(kFeatureTypes, column.type)) return column.width;
  }
  return Invalid("only real numbers can be reduced, and column number ", spec.column.column,
                 " of '", table.name, "' holds integers");
}

absl::Status ReduceRows(const StoredGraph& graph, const ReduceSpec& spec, const Groups& groups) {
  KHOP_ASSIGN_OR_RETURN(const size_t width, WidthOf(graph.schema(), spec));
  const Dtype type = graph.schema().tables[spec.column.table].columns[spec.column.column].type;
  const Folder folder = FolderFor(type, spec.reduction);
  RowWindow window(graph, spec.column, groups.rows);
  Buffer<double> carried(width);
  for (size_t group = 0; group < groups.sizes.size(); ++group) {
    size_t left = groups.sizes[group];
    if (left == 0) std::memset(groups.results[group], 0, width * spec.value_bytes());
    Fold fold{
        .width = width, .as_float64 = true, .result = reinterpret_cast<std::byte*>(carried.data())};
    for (; left > 0; fold.carried = carried.data()) {
      fold.count = std::min(left, kRowsPerFold);
      left -= fold.count;
      KHOP_ASSIGN_OR_RETURN(fold.rows, window.Take(fold.count));
      fold.coming = fold.rows + kLead;
      if (left == 0) {
        fold.factor = FactorOf(spec.reduction, groups.sizes[group]);
        fold.as_float64 = spec.as_float64;
        fold.result = groups.results[group];
      }
      folder(fold);
    }
  }
  return absl::OkStatus();
}

ReduceSpec SpecOfParts(const ReduceSpec& whole) {
  const bool is_mean = whole.reduction == Reduction::kMean;
  return {whole.column, is_mean ? Reduction::kSum : whole.reduction, /*as_float64=*/true};
}

void JoinParts(Reduction reduction, std::span<double> parts, int64_t rows,
               std::span<float> result) {
  const std::span<double> joined = parts.first(result.size());
  const auto join = [&](auto two) {
    for (size_t at = joined.size(); at < parts.size(); at += joined.size()) {
      std::ranges::transform(joined, parts.subspan(at, joined.size()), joined.begin(), two);
    }
  };
  if (reduction == Reduction::kMin) {
    join([](double a, double b) { return std::min(a, b); });
  } else if (reduction == Reduction::kMax) {
    join([](double a, double b) { return std::max(a, b); });
  } else {
    join(std::plus<>());
  }
  const double factor = FactorOf(reduction, rows);
  std::ranges::transform(joined, result.begin(),
                         [=](double value) { return static_cast<float>(value * factor); });
}

}  // namespace khop
