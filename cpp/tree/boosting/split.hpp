// The best split of one column's histogram, by the fall in the loss's second-order approximation.
#pragma once

#include <bitset>
#include <cmath>
#include <limits>

#include "tree/boosting/histogram.hpp"

namespace brisk::tree::boosting {

// Derivatives are in the units of the histograms.
struct SplitRules {
  Index least_rows;
  double least_gradient, least_hessian;
  double l2;
  bool trusts_small_categories = false;
  double gain_to_beat = 0;

  // Rows that are certain and wrong lack curvature too, but have a slope.
  bool is_settled(const Sums& sums) const {
    return sums.hessian < least_hessian && std::abs(sums.gradient) < least_gradient;
  }
};

struct Split {
  double gain = 0;  // zero for none
  Index column = 0;
  Index last_left = 0;  // of the bins of quantities
  std::bitset<kMostBins> goes_left;
  Sums left;
};

// Whether two products differ by more than the rounding of float32 derivatives.
inline bool differ(double first, double second) {
  return std::abs(first - second) > 1e-6 * (std::abs(first) + std::abs(second));
}

// Whether small categories hold much of a column, and differ by more than chance explains.
bool small_categories_matter(const Bins& bins, Index column, const Gradients& gradients);

Split best_split(const BinnedColumn& column, const Sums* cells, const Sums& total,
                 const SplitRules& rules);

inline constexpr double kNeutralGain = std::numeric_limits<double>::min();

// The most even split whose sides have the same step. It has kNeutralGain.
Split neutral_split(const BinnedColumn& column, const Sums* cells, const Sums& total,
                    const SplitRules& rules);

}  // namespace brisk::tree::boosting
