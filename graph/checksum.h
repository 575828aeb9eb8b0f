#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace khop {

// XXH3-64.
uint64_t Checksum(std::span<const std::byte> bytes);

// XXH3-128, as 32 hexadecimal digits.
std::string Fingerprint(std::string_view content);

}  // namespace khop
