#include "proto/packing.h"

#include <array>
#include <bit>
#include <memory>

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
  auto data = std::make_unique_for_overwrite<char[]>(count * width + kWord);
  char* const out = data.get();
  for (size_t i = 0; i < count; ++i) std::memcpy(out + i * width, &words[i * kWord], kWord);
  packed.set_width(width);
  packed.set_data(absl::MakeCordFromExternal({out, count * width}, [held = std::move(data)] {}));
}

absl::StatusOr<Unpacker> Unpacker::Open(const rpc::Integers& packed) {
  Unpacker unpacker;
  if (packed.data().empty()) return unpacker;
  if (packed.width() < 1 || packed.width() > kWord || packed.data().size() % packed.width() != 0) {
    return Invalid(packed.data().size(), " bytes are no array of integers of width ",
                   packed.width(), "; the width is from 1 to 8");
  }
  unpacker.next_ = packed.data().char_begin();
  unpacker.width_ = packed.width();
  unpacker.remaining_ = packed.data().size() / packed.width();
  return unpacker;
}

void Unpacker::ReadWords(size_t count, std::byte* words) {
  // A value can straddle two of gRPC's buffers, so they are joined in a block that stays in cache.
  constexpr size_t kBlockValues = 1024;
  std::array<char, (kBlockValues + 1) * kWord> block;
  const size_t width = width_;
  const uint64_t mask = ~uint64_t{0} >> (8 * (kWord - width));
  remaining_ -= count;
  while (count > 0) {
    const size_t size = std::min(count, kBlockValues) * width;
    for (size_t held = 0; held < size;) {
      const size_t copied = absl::Cord::ChunkRemaining(next_).copy(&block[held], size - held);
      absl::Cord::Advance(&next_, copied);
      held += copied;
    }
    std::memset(&block[size], 0, kWord);
    for (size_t offset = 0; offset < size; offset += width, words += kWord, --count) {
      const uint64_t word = LoadWord(&block[offset]) & mask;
      std::memcpy(words, &word, kWord);
    }
  }
}

}  // namespace khop
