#include "ingest/columns/id_cells.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "graph/text_ids.h"

namespace khop {
namespace {

void MarkEmpty(Cells& cells, size_t i) {
  cells.nulls.resize(cells.size());
  cells.nulls[i] = true;
}

absl::Status TakeWholeNumbers(Cells& cells) {
  std::vector<int64_t> integers(cells.reals.size());
  for (size_t i = 0; i < integers.size(); ++i) {
    const double real = cells.reals[i];
    if (const std::optional<int64_t> whole = WholeNumber(real, cells.mantissa_bits)) {
      integers[i] = *whole;
    } else if (std::isnan(real)) {
      MarkEmpty(cells, i);
    } else {
      return cells.At(i, Invalid(real, " is no id: it is not whole, or so large that a float may ",
                                 "have rounded it; save the ids as integers"));
    }
  }
  cells.reals.clear();
  cells.integers = std::move(integers);
  cells.kind = Cells::Kind::kInteger;
  return absl::OkStatus();
}

// Takes the one spelling that prints back the same, and floats that are surely whole.
bool ParseIntegerId(std::string_view text, int64_t& id) {
  if (ParseExactInteger(text, id)) return true;
  const size_t point = text.find('.');
  const size_t power = text.find("e+");
  if (power == std::string_view::npos) {
    return point < text.size() - 1 && text.find_last_not_of('0') == point &&
           ParseExactInteger(text.substr(0, point), id) &&
           WholeNumber(static_cast<double>(id), MantissaBits(sizeof(double)));
  }
  // R writes 1e+05 and NumPy 1.230000e+02. With fewer digits than the power, some were cut off.
  double real = 0;
  size_t digits = 0;
  if (!absl::SimpleAtod(text, &real) || !absl::SimpleAtoi(text.substr(power + 1), &digits))
    return false;
  const std::optional<int64_t> whole = WholeNumber(real, MantissaBits(sizeof(double)));
  id = whole.value_or(0);
  return whole && (point > power || power - point > digits);
}

absl::Status ParseTexts(IdCells& ids, std::optional<IdType> type) {
  Cells& cells = ids.cells;
  bool all_integers = type != IdType::kText;
  ids.keys.resize(cells.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    const std::string_view text = cells.texts[i];
    if (all_integers && ParseExactInteger(text, ids.keys[i])) continue;
    if (text.empty() || (type == IdType::kInteger && MeansMissing(text))) {
      MarkEmpty(cells, i);
    } else if (text.size() > kMaxIdBytes) {
      return cells.At(i, Invalid("the id is longer than the limit of ", kMaxIdBytes, " bytes"));
    } else if (all_integers && (cells.kind == Cells::Kind::kText || type) &&
               ParseIntegerId(text, ids.keys[i])) {
      ids.has_floats = true;
    } else if (type != IdType::kInteger) {
      all_integers = false;
    } else if (!absl::SimpleAtoi(text, &ids.keys[i])) {
      return cells.At(i, Invalid(Quoted(text), " is not a 64-bit integer"));
    }
  }
  if (!all_integers) ids.ToTexts();
  return absl::OkStatus();
}

}  // namespace

bool ParseIntegerCell(const Cells& cells, size_t i, int64_t& value) {
  return cells.kind == Cells::Kind::kString ? ParseExactInteger(cells.texts[i], value)
                                            : ParseIntegerId(cells.texts[i], value);
}

bool IdCells::ReadInteger(size_t i, int64_t& id) const {
  id = keys[i];
  return !as_text || ParseIntegerCell(cells, i, id);
}

absl::StatusOr<IdCells> IdCells::Read(const Block& block, size_t column, std::optional<IdType> type,
                                      bool allow_empty) {
  IdCells ids;
  Cells& cells = ids.cells;
  KHOP_ASSIGN_OR_RETURN(cells, block.Read(column));
  KHOP_RETURN_IF_ERROR(cells.RequireOneValueEach());
  if (cells.kind == Cells::Kind::kTime) return cells.At(0, Invalid("a time is not an id"));
  if (cells.kind == Cells::Kind::kReal) KHOP_RETURN_IF_ERROR(TakeWholeNumbers(cells));
  if (cells.is_text()) {
    KHOP_RETURN_IF_ERROR(ParseTexts(ids, type));
  } else {
    ids.keys = std::exchange(cells.integers, {});
    if (type == IdType::kText) ids.ToTexts();
  }
  const auto empty = std::ranges::find(cells.nulls, true);
  if (allow_empty || empty == cells.nulls.end()) return ids;
  return cells.At(empty - cells.nulls.begin(),
                  Invalid("the id is empty; pass --empty-ids drop to leave such rows out"));
}

void IdCells::ToTexts() {
  if (!cells.is_text()) cells.integers = keys;
  cells.ToTexts();
  std::ranges::transform(cells.texts, keys.begin(),
                         [](std::string_view text) { return Number(FirstKeyOf(text)); });
  as_text = true;
}

}  // namespace khop
