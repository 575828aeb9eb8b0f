#include "ingest/columns/id_map.h"

#include <algorithm>
#include <bit>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "graph/text_ids.h"

namespace khop {
namespace {

absl::Status TooMany() { return Invalid("import takes at most ", kMaxInputVertices, " vertices"); }

// The cell's place and text.
std::string Cite(const IdCells& ids, size_t i) {
  return std::string(ids.cells.At(i, Invalid(Quoted(ids.cells.texts[i]))).message());
}

}  // namespace

absl::Status IdMap::AddRange(int64_t first, int64_t count) {
  if (count > kMaxInputVertices) return TooMany();
  first_ = first;
  size_ = declared_ = count;
  if (type_ == IdType::kText) SwitchToText();
  return absl::OkStatus();
}

void IdMap::Prefetch(const IdCells& ids, size_t i) const {
  constexpr size_t kAhead = 16;
  if (!slots_.empty() && i + kAhead < ids.size())
    __builtin_prefetch(&slots_[HomeOf(ids.keys[i + kAhead])]);
}

InputRow IdMap::FindKey(int64_t key) const {
  if (slots_.empty()) {
    const uint64_t row = static_cast<uint64_t>(key) - first_;
    return row < size_ ? row : kNoRow;
  }
  size_t slot = HomeOf(key);
  while (slots_[slot].row != kNoRow && slots_[slot].key != key)
    slot = (slot + 1) & (slots_.size() - 1);
  return slots_[slot].row;
}

InputRow IdMap::FindText(std::string_view text, int64_t& key) const {
  while (true) {
    const InputRow row = FindKey(key);
    if (row == kNoRow || texts_[row] == text) return row;
    key = Number(NextKey(UserId{key}));
  }
}

void IdMap::Place(InputRow row) {
  size_t slot = HomeOf(Number(keys_[row]));
  while (slots_[slot].row != kNoRow) slot = (slot + 1) & (slots_.size() - 1);
  slots_[slot] = {Number(keys_[row]), row};
}

void IdMap::ListKeys() {
  while (keys_.size() < size_) keys_.push_back(UserId{IntegerAt(keys_.size())});
}

InputRow IdMap::AddKey(int64_t key) {
  if (size_ == kMaxInputVertices) {
    status_.Update(TooMany());
    return 0;
  }
  if (size_ == 0) first_ = key;
  if (slots_.empty() && !is_text() && key == IntegerAt(size_)) return size_++;
  if (3 * size_ >= 2 * slots_.size()) {
    ListKeys();
    slots_ = {};
    slots_.assign(std::bit_ceil(2 * size_ + 16), {});
    for (InputRow row = 0; row < size_; ++row) Place(row);
  }
  keys_.push_back(UserId{key});
  Place(size_);
  return size_++;
}

void IdMap::AddText(std::string_view text, int64_t key) {
  texts_.push_back(text);
  AddKey(key);
}

void IdMap::SwitchToText() {
  ListKeys();
  const Array<UserId> integers = std::exchange(keys_, {});
  slots_ = {};
  size_ = 0;
  for (const UserId id : integers) {
    const std::string text = absl::StrCat(Number(id));
    int64_t key = Number(FirstKeyOf(text));
    FindText(text, key);
    AddText(text, key);
  }
}

void IdMap::Examine(const IdCells& ids, size_t i) {
  const std::string_view text = ids.cells.texts[i];
  if (int64_t integer = 0; ids.ReadInteger(i, integer)) return;
  if (first_null_.empty() && MeansMissing(text) && text != "NAN")
    first_null_ = absl::StrCat(Cite(ids, i), " is taken for an id; if it means none, pass --null ",
                               Quoted(text), " --empty-ids drop");
  if (first_text_.empty()) first_text_ = Cite(ids, i);
  ++(std::ranges::all_of(text, absl::ascii_isdigit) ? codes_ : words_);
  double real = 0;
  if (absl::StrContainsIgnoreCase(text, "e+") &&
      (ParseReal(text, false, real) || ParseReal(text, true, real))) {
    status_.Update(Invalid(
        Cite(ids, i),
        " looks like an id that was rounded; save the ids in full, or pass --id-type text"));
  }
  if (first_float_.empty()) return;
  status_.Update(Invalid(
      first_float_,
      " could be an integer or text, as other ids are; pass --id-type text or correct those"));
}

InputRow IdMap::Add(IdCells& ids, size_t i) {
  Prefetch(ids, i);
  int64_t key = 0;
  if (!is_text() && type_ != IdType::kText && ids.ReadInteger(i, key)) {
    if ((ids.has_floats || ids.as_text) && first_float_.empty() &&
        ids.cells.texts[i] != absl::StrCat(key))
      first_float_ = Cite(ids, i);
    const InputRow row = FindKey(key);
    return row != kNoRow ? row : AddKey(key);
  }
  if (!is_text()) SwitchToText();
  if (!ids.as_text) ids.ToTexts();
  key = ids.keys[i];
  if (const InputRow row = FindText(ids.cells.texts[i], key); row != kNoRow) return row;
  if (!type_) Examine(ids, i);
  AddText(ids.cells.texts[i], key);
  return size_ - 1;
}

std::vector<InputRow> IdMap::Find(IdCells& ids) const {
  if (is_text() && !ids.as_text) ids.ToTexts();
  std::vector<InputRow> rows(ids.size(), kNoRow);
  for (size_t i = 0; i < rows.size(); ++i) {
    Prefetch(ids, i);
    int64_t key = ids.keys[i];
    if (ids.IsEmpty(i) || (!is_text() && !ids.ReadInteger(i, key))) continue;
    rows[i] = FindKey(key);
    if (is_text() && rows[i] != kNoRow) texts_.Prefetch(rows[i]);
  }
  // In a pass of its own, so that the cache misses of many texts overlap.
  for (size_t i = 0; is_text() && i < rows.size(); ++i) {
    int64_t key = ids.keys[i];
    if (rows[i] != kNoRow && texts_[rows[i]] != ids.cells.texts[i])
      rows[i] = FindText(ids.cells.texts[i], key);
  }
  return rows;
}

bool IdMap::Has(std::string_view id) const {
  int64_t key = Number(FirstKeyOf(id));
  return is_text() && FindText(id, key) != kNoRow;
}

absl::Status IdMap::ReviewTexts(Words& notes) const {
  constexpr size_t kRare = 20;
  if (first_text_.empty()) return absl::OkStatus();
  if (codes_ == 0 && (words_ * kRare < size_ || (words_ == 1 && size_ > 2))) {
    return Invalid(first_text_,
                   " is not an integer, as most ids are; correct it, name it with --null ",
                   "if it means none, or pass --id-type text");
  }
  notes.push_back(absl::StrCat(first_text_, " is not a plain integer, so the ids are text"));
  if (!first_null_.empty()) notes.push_back(first_null_);
  return absl::OkStatus();
}

void IdMap::MoveTo(InputVertices& vertices) && {
  ListKeys();
  vertices.ids = std::move(keys_);
  vertices.texts = std::move(texts_);
  slots_ = {};
}

}  // namespace khop
