// The best split of one column's histogram.
#pragma once

#include <bitset>

#include "simd/dispatch.hpp"
#include "tree/boosting/sklearn/histogram.hpp"

namespace brisk::tree::boosting::sklearn {

struct SplitRules : simd::CutRules {
  Index count, least_rows;
};

struct Split {
  double gain = -1;  // for none
  Index column = 0;
  Index last_left_bin = 0;  // of quantities
  Cell left = {}, right = {};
  std::bitset<kMostBins> goes_left;
};

// None, if the gain would be below `wanted`.
Split best_split(const TrainingRows& rows, Index column, const Histogram& histogram,
                 const SplitRules& rules, double wanted);

}  // namespace brisk::tree::boosting::sklearn
