#pragma once

#include <cstddef>

// What this process may use of its host, within the limits of its container.
namespace khop {

int AvailableCores();
size_t AvailableMemory();

}  // namespace khop
