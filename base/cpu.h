#pragma once

// Compiles a function once per instruction set; the loader picks the widest that the CPU has.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define KHOP_PER_CPU [[gnu::target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")]]
#else
#define KHOP_PER_CPU
#endif

namespace khop {

// The cores that this process may run on.
int AvailableCores();

}  // namespace khop
