// The best split of one column's histogram, by the fall in the loss's second-order approximation.
#pragma once

#include <bitset>

#include "tree/boosting/histogram.hpp"

namespace brisk::tree::boosting {

// Hessians are in the units of the histograms.
struct SplitRules {
  Index least_rows;
  double least_hessian;
  double l2;
};

struct Split {
  double gain = 0;  // zero for none
  Index column = 0;
  Index last_left = 0;  // of the bins of quantities
  std::bitset<kMostBins> goes_left;
  Sums left;
};

Split best_split(const BinnedColumn& column, const Sums* cells, const Sums& total,
                 const SplitRules& rules);

}  // namespace brisk::tree::boosting
