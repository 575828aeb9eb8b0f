#pragma once

#include "base/random.h"
#include "ingest/columns/id_cells.h"
#include "ingest/input_graph.h"

namespace khop {

// Numbers the ids of one vertex type as they come. They are integers until one is not, and then all
// are text. Threads may share it while none adds to it.
class IdMap {
 public:
  explicit IdMap(std::optional<IdType> type) : type_(type) {}

  std::optional<IdType> type() const { return type_; }
  size_t size() const { return size_; }
  // How many of the first ids came from `AddRange`.
  size_t declared() const { return declared_; }
  bool is_text() const { return !texts_.empty(); }
  // Only for integers.
  int64_t IntegerAt(InputRow row) const {
    return slots_.empty() ? first_ + uint64_t{row} : Number(keys_[row]);
  }
  // By value. Texts go by their bytes or, so that "n2" precedes "n10", first by their length.
  bool IsBefore(InputRow a, InputRow b, bool by_length) const {
    if (!is_text()) return IntegerAt(a) < IntegerAt(b);
    return by_length && texts_[a].size() != texts_[b].size() ? texts_[a].size() < texts_[b].size()
                                                             : texts_[a] < texts_[b];
  }
  std::string Show(InputRow row) const {
    return is_text() ? Quoted(texts_[row]) : absl::StrCat(IntegerAt(row));
  }

  // Fills an empty map with consecutive integers, which takes no memory.
  absl::Status AddRange(int64_t first, int64_t count);
  // The row of `ids[i]`, which is not empty, added if it is new. Call `status` after some.
  InputRow Add(IdCells& ids, size_t i);
  const absl::Status& status() const { return status_; }

  // `kNoRow` for an id that is empty or unknown.
  std::vector<InputRow> Find(IdCells& ids) const;
  bool Has(std::string_view id) const;

  // Fails if so few ids are text that they look like slips.
  absl::Status ReviewTexts(Words& notes) const;
  void MoveTo(InputVertices& vertices) &&;

 private:
  struct [[gnu::packed]] Slot {
    int64_t key = 0;
    InputRow row = kNoRow;
  };

  size_t HomeOf(int64_t key) const { return Mix(key) & (slots_.size() - 1); }
  void Prefetch(const IdCells& ids, size_t i) const;
  InputRow FindKey(int64_t key) const;
  // Moves `key` on to the text's own, or to the first that is free.
  InputRow FindText(std::string_view text, int64_t& key) const;
  InputRow AddKey(int64_t key);
  void AddText(std::string_view text, int64_t key);
  void Place(InputRow row);
  void ListKeys();
  void SwitchToText();
  void Examine(const IdCells& ids, size_t i);

  std::optional<IdType> type_;
  size_t size_ = 0;
  size_t declared_ = 0;
  // While there are no slots, the ids are the integers from `first_` on.
  int64_t first_ = 0;
  Array<Slot> slots_;
  Array<UserId> keys_;
  Texts texts_;
  absl::Status status_;

  // Among text ids: those that are neither integers nor codes such as "007", and the codes.
  size_t words_ = 0;
  size_t codes_ = 0;
  // Where the first id that is no integer stood, and the first such as "7.0".
  std::string first_text_;
  std::string first_float_;
  // A note on the first such as "NULL".
  std::string first_null_;
};

}  // namespace khop
