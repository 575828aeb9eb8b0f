#pragma once

namespace khop {

// What a process shows to its peers, and demands of them.
struct Access {};

}  // namespace khop
