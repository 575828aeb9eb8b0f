#pragma once

#include <cmath>
#include <limits>
#include <map>

namespace khop {

// Two-sided: counts that are too even are as wrong as uneven ones.
inline constexpr double kMaxDeviations = 4;

// How many standard deviations a chi-square statistic lies from what chance gives, by Wilson and
// Hilferty's cube root.
inline double DeviationsOf(double statistic, double freedom) {
  const double variance = 2 / (9 * freedom);
  return (std::cbrt(statistic / freedom) - (1 - variance)) / std::sqrt(variance);
}

// The same for counts against exact chances. It is infinite if an outcome came whose chance is 0 or
// next to it.
template <typename Outcome>
double DeviationsFrom(const std::map<Outcome, double>& chances, std::map<Outcome, double> counts) {
  constexpr double kNever = 1e-12;
  constexpr double kFewestExpected = 10;
  double total = 0;
  for (const auto& [outcome, count] : counts) {
    if (!chances.contains(outcome) || chances.at(outcome) < kNever) {
      return std::numeric_limits<double>::infinity();
    }
    total += count;
  }
  double statistic = 0;
  double cells = 0;
  // Rare outcomes share a cell with those that follow.
  double expected = 0;
  double seen = 0;
  for (const auto& [outcome, chance] : chances) {
    expected += chance * total;
    seen += counts[outcome];
    if (expected < kFewestExpected) continue;
    statistic += std::pow(seen - expected, 2) / expected;
    ++cells;
    expected = seen = 0;
  }
  return cells < 2 ? 0 : std::abs(DeviationsOf(statistic, cells - 1));
}

}  // namespace khop
