#pragma once

#include <cstdint>

#include "base/random.h"

// The keys of a run, all derived from its seed. None depends on a rank, a server or a thread.
namespace khop {

enum class KeyUse : uint8_t { kShuffle, kSample, kDropout, kWeights, kNegatives, kWalks };

// Names one global batch.
struct StepId {
  uint64_t seed = 0;
  int64_t epoch = 0;
  int64_t step = 0;
};

constexpr uint64_t ShuffleKey(uint64_t seed, int64_t epoch) {
  return Derive(Mix(seed), KeyUse::kShuffle, epoch);
}

constexpr uint64_t SampleKey(StepId id, int hop, int relation) {
  return Derive(Mix(id.seed), KeyUse::kSample, id.epoch, id.step, hop, relation);
}

constexpr uint64_t NegativesKey(StepId id) {
  return Derive(Mix(id.seed), KeyUse::kNegatives, id.epoch, id.step);
}

constexpr uint64_t WalksKey(uint64_t seed) { return Derive(Mix(seed), KeyUse::kWalks); }

constexpr uint64_t DropoutKey(StepId id, int layer) {
  return Derive(Mix(id.seed), KeyUse::kDropout, id.epoch, id.step, layer);
}

constexpr uint64_t WeightsKey(uint64_t seed, int layer) {
  return Derive(Mix(seed), KeyUse::kWeights, layer);
}

}  // namespace khop
