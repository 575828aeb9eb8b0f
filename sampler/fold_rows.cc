#include "sampler/fold_rows.h"

#include <limits>

#include "base/cpu.h"

// Highway compiles the middle of this file once for each instruction set.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3 - 1))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sampler/fold_rows.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace khop::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::ScalableTag<double>;
using Floats = hn::Rebind<float, Doubles>;
using Values = hn::Vec<Doubles>;

constexpr size_t kLanes = hn::MaxLanes(Doubles());

// These take the `count` columns from `at` on, which are at most `kLanes`.
template <typename Stored, Reduction kReduction>
struct Lanes {
  static HWY_INLINE Values Start(const Fold& fold, size_t at, size_t count) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (fold.carried != nullptr) return Load(Doubles(), fold.carried + at, count);
    if constexpr (kReduction == Reduction::kSum) return hn::Zero(Doubles());
    return hn::Set(Doubles(), kReduction == Reduction::kMin ? kInfinity : -kInfinity);
  }

  static HWY_INLINE Values Add(Values so_far, const std::byte* row, size_t at, size_t count) {
    const Values more = hn::PromoteTo(Doubles(), Read(row, at, count));
    if constexpr (kReduction == Reduction::kSum) return hn::Add(so_far, more);
    return kReduction == Reduction::kMin ? hn::Min(so_far, more) : hn::Max(so_far, more);
  }

  static HWY_INLINE void Finish(Values values, const Fold& fold, size_t at, size_t count) {
    // Adding 0 turns -0 into 0, between which a minimum chooses by their order.
    values = hn::Add(hn::Mul(values, hn::Set(Doubles(), fold.factor)), hn::Zero(Doubles()));
    if (fold.as_float64) {
      Store(values, Doubles(), reinterpret_cast<double*>(fold.result) + at, count);
    } else {
      Store(hn::DemoteTo(Floats(), values), Floats(), reinterpret_cast<float*>(fold.result) + at,
            count);
    }
  }

 private:
  template <typename Tag>
  static HWY_INLINE hn::Vec<Tag> Load(Tag tag, const hn::TFromD<Tag>* from, size_t count) {
    return count == kLanes ? hn::LoadU(tag, from) : hn::LoadN(tag, from, count);
  }

  template <typename Tag>
  static HWY_INLINE void Store(hn::Vec<Tag> values, Tag tag, hn::TFromD<Tag>* to, size_t count) {
    count == kLanes ? hn::StoreU(values, tag, to) : hn::StoreN(values, tag, to, count);
  }

  static HWY_INLINE hn::Vec<Floats> Read(const std::byte* row, size_t at, size_t count) {
    if constexpr (std::is_same_v<Stored, float>) {
      return Load(Floats(), reinterpret_cast<const float*>(row) + at, count);
    } else {
      const auto bits =
          Load(hn::Rebind<uint16_t, Doubles>(), reinterpret_cast<const uint16_t*>(row) + at, count);
      return hn::PromoteTo(Floats(), hn::BitCast(hn::Rebind<Stored, Doubles>(), bits));
    }
  }
};

// Four vectors stay in registers while the rows pass, and each row's load asks for a coming one.
template <typename Stored, Reduction kReduction>
void FoldRows(const Fold& given) {
  using Each = Lanes<Stored, kReduction>;
  // A copy, which the stores cannot alias.
  const Fold fold = given;
  constexpr size_t kStep = 4 * kLanes;
  size_t at = 0;
  for (; at + kStep <= fold.width; at += kStep) {
    Values a = Each::Start(fold, at, kLanes);
    Values b = Each::Start(fold, at + kLanes, kLanes);
    Values c = Each::Start(fold, at + 2 * kLanes, kLanes);
    Values d = Each::Start(fold, at + 3 * kLanes, kLanes);
    for (size_t i = 0; i < fold.count; ++i) {
      for (size_t line = 0; line < kStep * sizeof(Stored); line += kCacheLineBytes) {
        __builtin_prefetch(fold.coming[i] + at * sizeof(Stored) + line);
      }
      a = Each::Add(a, fold.rows[i], at, kLanes);
      b = Each::Add(b, fold.rows[i], at + kLanes, kLanes);
      c = Each::Add(c, fold.rows[i], at + 2 * kLanes, kLanes);
      d = Each::Add(d, fold.rows[i], at + 3 * kLanes, kLanes);
    }
    Each::Finish(a, fold, at, kLanes);
    Each::Finish(b, fold, at + kLanes, kLanes);
    Each::Finish(c, fold, at + 2 * kLanes, kLanes);
    Each::Finish(d, fold, at + 3 * kLanes, kLanes);
  }
  for (; at < fold.width; at += kLanes) {
    const size_t count = HWY_MIN(kLanes, fold.width - at);
    Values values = Each::Start(fold, at, count);
    for (size_t i = 0; i < fold.count; ++i) {
      __builtin_prefetch(fold.coming[i] + at * sizeof(Stored));
      values = Each::Add(values, fold.rows[i], at, count);
    }
    Each::Finish(values, fold, at, count);
  }
  for (size_t i = 0; i < fold.count; ++i) {
    __builtin_prefetch(fold.coming[i] + fold.width * sizeof(Stored) - 1);
  }
}

template <typename Stored>
Folder FolderOf(Reduction reduction) {
  if (reduction == Reduction::kMin) return FoldRows<Stored, Reduction::kMin>;
  if (reduction == Reduction::kMax) return FoldRows<Stored, Reduction::kMax>;
  return FoldRows<Stored, Reduction::kSum>;
}

Folder ChooseFolder(Dtype type, Reduction reduction) {
  if (type == Dtype::kFloat16) return FolderOf<hwy::float16_t>(reduction);
  if (type == Dtype::kBFloat16) return FolderOf<hwy::bfloat16_t>(reduction);
  return FolderOf<float>(reduction);
}

}  // namespace khop::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace khop {

HWY_EXPORT(ChooseFolder);

Folder FolderFor(Dtype type, Reduction reduction) {
  return HWY_DYNAMIC_DISPATCH(ChooseFolder)(type, reduction);
}

}  // namespace khop
#endif
