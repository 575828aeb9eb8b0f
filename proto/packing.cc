#include "proto/packing.h"

#include <bit>
#include <string>

#include "proto/shard.pb.h"

namespace khop {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr size_t kWord = sizeof(uint64_t);

uint64_t LoadWord(const void* address) {
  uint64_t word = 0;
  std::memcpy(&word, address, kWord);
  return word;
}

}  // namespace

// Both directions move whole words that overlap, with a word of slack after the packed bytes.
void PackWords(std::span<const std::byte> words, rpc::Integers& packed) {
  const size_t count = words.size() / kWord;
  uint64_t any_bits = 1;
  for (size_t i = 0; i < count; ++i) any_bits |= LoadWord(&words[i * kWord]);
  const size_t width = (std::bit_width(any_bits) + 7) / 8;
  std::string data(count * width + kWord, '\0');
  char* const out = data.data();
  for (size_t i = 0; i < count; ++i) std::memcpy(out + i * width, &words[i * kWord], kWord);
  data.resize(count * width);
  packed.set_width(width);
  packed.set_data(absl::Cord(std::move(data)));
}

absl::StatusOr<size_t> CountPacked(const rpc::Integers& packed) {
  if (packed.data().empty()) return 0;
  if (packed.width() < 1 || packed.width() > kWord || packed.data().size() % packed.width() != 0) {
    return Invalid(packed.data().size(), " bytes are no array of integers of width ",
                   packed.width(), "; the width is from 1 to 8");
  }
  return packed.data().size() / packed.width();
}

void UnpackWords(const rpc::Integers& packed, std::byte* words) {
  const size_t size = packed.data().size();
  if (size == 0) return;
  std::string data;
  data.reserve(size + kWord);
  absl::AppendCordToString(packed.data(), &data);
  data.append(kWord, '\0');
  const size_t width = packed.width();
  const uint64_t mask = ~uint64_t{0} >> (8 * (kWord - width));
  const char* const in = data.data();
  for (size_t offset = 0; offset < size; offset += width, words += kWord) {
    const uint64_t word = LoadWord(in + offset) & mask;
    std::memcpy(words, &word, kWord);
  }
}

}  // namespace khop
