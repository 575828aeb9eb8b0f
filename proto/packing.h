#pragma once

#include <cstdint>
#include <span>

#include "absl/strings/cord.h"
#include "base/buffer.h"
#include "base/status.h"

namespace khop {
namespace rpc {
class Integers;
}

// A 64-bit integer, or an enumeration that gives one a type of its own.
template <typename T>
concept Word64 = sizeof(T) == 8 && (std::is_integral_v<T> || std::is_enum_v<T>);

// Packs into the fewest bytes per value that the largest one allows.
void PackWords(std::span<const std::byte> words, rpc::Integers& packed);

template <Word64 T>
void Pack(std::span<const T> values, rpc::Integers& packed) {
  PackWords(std::as_bytes(values), packed);
}

// Reads packed integers a part at a time, from the buffers in which they were received.
class Unpacker {
 public:
  // `packed` must outlive the result.
  static absl::StatusOr<Unpacker> Open(const rpc::Integers& packed);

  size_t remaining() const { return remaining_; }

  // Appends the next `limit` values to `values`, or all that remain.
  template <Word64 T>
  void Read(size_t limit, Buffer<T>& values) {
    const size_t count = std::min(limit, remaining_);
    ReadWords(count, reinterpret_cast<std::byte*>(values.extend(count)));
  }

 private:
  void ReadWords(size_t count, std::byte* words);

  absl::Cord::CharIterator next_;
  size_t width_ = 1;
  size_t remaining_ = 0;
};

// Appends to `values`.
template <Word64 T>
absl::Status Unpack(const rpc::Integers& packed, Buffer<T>& values) {
  KHOP_ASSIGN_OR_RETURN(Unpacker unpacker, Unpacker::Open(packed));
  unpacker.Read(unpacker.remaining(), values);
  return absl::OkStatus();
}

}  // namespace khop
