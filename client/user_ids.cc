#include "client/user_ids.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "graph/text_ids.h"

namespace khop {
namespace {

// Among 2^32 hashes of 64 bits, a run of three taken keys is already unlikely.
constexpr int kMaxKeysTried = 256;

template <typename Id>
absl::StatusOr<std::vector<Vertex>> FindKeys(Router& router, int type, std::span<const UserId> keys,
                                             std::span<const Id> ids) {
  KHOP_ASSIGN_OR_RETURN(std::vector<Vertex> vertices, router.Find(type, keys));
  const auto unknown = std::ranges::find(vertices, kNoVertex);
  if (unknown == vertices.end()) return vertices;
  return absl::NotFoundError(absl::StrCat("the graph has no ", router.schema().types[type].name,
                                          " with the id ",
                                          TextOf(ids[unknown - vertices.begin()])));
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ReadIds(Router& router, int type,
                                                 std::span<const Vertex> vertices) {
  const VertexType& stored = router.schema().types[type];
  std::vector<std::string> ids;
  if (!stored.text_table) {
    KHOP_ASSIGN_OR_RETURN(const auto numbers,
                          router.Read<int64_t>(stored.table, kIdColumn, vertices));
    for (const int64_t number : numbers) ids.push_back(absl::StrCat(number));
    return ids;
  }
  KHOP_ASSIGN_OR_RETURN(const auto places,
                        router.Read<TextPlace>(stored.table, kTextPlaceColumn, vertices));
  std::vector<Row> rows;
  for (const TextPlace place : places) {
    for (int64_t i = 0; i < WordsFor(place.bytes()); ++i)
      rows.push_back(Row{Number(place.first()) + i});
  }
  KHOP_ASSIGN_OR_RETURN(const auto words,
                        router.Read<int64_t>(*stored.text_table, kTextColumn, rows));
  const int64_t* word = words.data();
  for (const TextPlace place : places) {
    ids.emplace_back(reinterpret_cast<const char*>(word), place.bytes());
    word += WordsFor(place.bytes());
  }
  return ids;
}

absl::StatusOr<std::vector<Vertex>> FindIds(Router& router, int type, std::span<const UserId> ids) {
  if (!router.schema().types[type].text_table) return FindKeys(router, type, ids, ids);
  std::vector<std::string> texts;
  for (const UserId id : ids) texts.push_back(TextOf(id));
  return FindIds(router, type, texts);
}

absl::StatusOr<std::vector<Vertex>> FindIds(Router& router, int type,
                                            std::span<const std::string> ids) {
  const VertexType& stored = router.schema().types[type];
  std::vector<UserId> keys;
  for (const std::string& id : ids) {
    int64_t number = 0;
    if (!stored.text_table && !absl::SimpleAtoi(id, &number)) {
      return Invalid("'", id, "' is not an integer, as the ids of a ", stored.name, " are");
    }
    keys.push_back(stored.text_table ? FirstKeyOf(id) : UserId{number});
  }
  for (int tried = 0; tried < kMaxKeysTried; ++tried) {
    KHOP_ASSIGN_OR_RETURN(std::vector<Vertex> vertices, FindKeys(router, type, keys, ids));
    if (!stored.text_table) return vertices;
    KHOP_ASSIGN_OR_RETURN(const std::vector<std::string> found, ReadIds(router, type, vertices));
    if (std::ranges::equal(found, ids)) return vertices;
    for (size_t i = 0; i < ids.size(); ++i) {
      if (found[i] != ids[i]) keys[i] = NextKey(keys[i]);
    }
  }
  return Damaged("the index of ", stored.name, " ids keeps giving vertices with other ids");
}

}  // namespace khop
