#pragma once

#include <cstdint>
#include <span>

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
absl::StatusOr<size_t> CountPacked(const rpc::Integers& packed);
void UnpackWords(const rpc::Integers& packed, std::byte* words);

template <Word64 T>
void Pack(std::span<const T> values, rpc::Integers& packed) {
  PackWords(std::as_bytes(values), packed);
}

// Appends to `values`.
template <Word64 T>
absl::Status Unpack(const rpc::Integers& packed, Buffer<T>& values) {
  KHOP_ASSIGN_OR_RETURN(const size_t count, CountPacked(packed));
  UnpackWords(packed, reinterpret_cast<std::byte*>(values.extend(count)));
  return absl::OkStatus();
}

}  // namespace khop
