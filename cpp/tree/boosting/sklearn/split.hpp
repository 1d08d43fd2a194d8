// The best split in a node's histograms.
#pragma once

#include <bitset>

#include "tree/boosting/sklearn/histogram.hpp"

namespace brisk::tree::boosting::sklearn {

// A column that a node may not split has this rank.
constexpr std::int32_t kBarred = -1;

struct SplitRules : simd::CutRules {
  Index count, least_rows;
  const std::int8_t* trends;  // of each column
  const std::int32_t* ranks;  // of each column; of equal gains the lowest rank wins
};

struct Split {
  bool is_beaten_by(double other_gain, Index other_rank) const {
    return other_gain > gain || (other_gain == gain && other_rank < rank);
  }

  double gain = -1;  // for none
  Index column = 0, rank = 0;
  Index last_left_bin = 0;  // of quantities
  Index n_left = 0;
  Cell left = {}, right = {};
  std::bitset<kMostBins> goes_left;
};

Split best_split(const TrainingRows& rows, Share share, const Histograms& histograms,
                 SplitRules rules);

}  // namespace brisk::tree::boosting::sklearn
