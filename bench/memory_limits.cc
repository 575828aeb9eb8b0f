// What cores can read when they do nothing else: the floor under sampling and gathering.
#include <benchmark/benchmark.h>

#include "base/buffer.h"
#include "base/random.h"

namespace khop {
namespace {

// Reads ascending rows of the argument's bytes, a quarter of those in 1 GiB, as a batch does.
void ReadScatteredRows(benchmark::State& state) {
  constexpr size_t kLinesAhead = 96;
  const size_t row_bytes = state.range(0);
  const Buffer<char> memory(size_t{1} << 30, 1);
  Buffer<const char*> lines;
  int64_t rows = 0;
  RandomStream random(0);
  for (size_t at = 0; at + row_bytes <= memory.size(); at += row_bytes) {
    if (random.Below(4) != 0) continue;
    ++rows;
    for (size_t line = at / kCacheLineBytes; line * kCacheLineBytes < at + row_bytes; ++line) {
      lines.push_back(&memory[line * kCacheLineBytes]);
    }
  }
  while (state.KeepRunning()) {
    int sum = 0;
    for (size_t i = 0; i + kLinesAhead < lines.size(); ++i) {
      __builtin_prefetch(lines[i + kLinesAhead]);
      sum += *lines[i];
    }
    benchmark::DoNotOptimize(sum);
  }
  state.SetItemsProcessed(state.iterations() * rows);
}
BENCHMARK(ReadScatteredRows)->Arg(64)->Arg(400)->Arg(4000)->ThreadRange(1, 2)->UseRealTime();

}  // namespace
}  // namespace khop
