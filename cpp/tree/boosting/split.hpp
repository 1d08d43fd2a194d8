// The best split of one column's histogram, by the fall in the loss's second-order approximation.
#pragma once

#include <bitset>
#include <cmath>
#include <limits>

#include "tree/boosting/histogram.hpp"

namespace brisk::tree::boosting {

// A node whose split is sought. Derivatives and steps are in the units of its histograms.
struct SplitRules {
  Scales scales;
  Sums total;
  Index least_rows;
  double least_gradient, least_hessian;
  double l2;
  double lowest, highest;  // of a side's step
  bool has_unlike_rows;    // without which no split gains, whatever the rounded sums say
  double dispersion;       // see Moments; zero if categories are taken at their word

  // Rows that are certain and wrong lack curvature too, but have a slope.
  bool is_settled(const Sums& sums) const {
    return sums.hessian < least_hessian && std::abs(sums.gradient) < least_gradient;
  }
  double free_step(const Sums& sums) const { return -sums.gradient / (sums.hessian + l2); }
  double step(const Sums& sums) const { return std::clamp(free_step(sums), lowest, highest); }
  bool has_bounds() const { return lowest > -HUGE_VAL || highest < HUGE_VAL; }

  // The sum of the sides' penalised hessians, and what the second leaf's penalty costs a split.
  double both() const { return total.hessian + 2 * l2; }
  double price() const { return -free_step(total) * total.gradient * l2 / both(); }
};

// One column's part of a node's histogram.
struct ColumnCells {
  const BinnedColumn& column;
  const Cell* cells;
  int trend;  // 1 if steps may not fall along the column, -1 if they may not rise, or 0
  bool trusts_small_categories;
};

struct Split {
  double gain = 0;  // zero for none
  Index slot = 0;
  Index last_left = 0;  // of the bins of quantities
  int trend = 0;        // that its sides must keep
  std::bitset<kMostBins> goes_left;
  Sums left;
};

// Whether two products differ by more than the rounding of float32 derivatives.
inline bool differ(double first, double second) {
  return std::abs(first - second) > 1e-6 * (std::abs(first) + std::abs(second));
}

// Whether small categories hold much of a column, and differ by more than chance explains.
bool small_categories_matter(const BinnedColumn& column, const Cell* terms, RowList rows,
                             const Scales& scales);

// Whether a column has enough categories for best_split() to discount their gains.
bool has_many_categories(const BinnedColumn& column);

// Finds none unless it gains about `wanted` or more. Which it finds does not depend on that.
Split best_split(const ColumnCells& column, const SplitRules& rules, double wanted);

inline constexpr double kNeutralGain = std::numeric_limits<double>::min();

// The most even split whose sides have the same step. It has kNeutralGain.
Split neutral_split(const ColumnCells& column, const SplitRules& rules);

}  // namespace brisk::tree::boosting
