// Predicts from scikit-learn's own arrays, which are read anew at each call and never trusted.
#pragma once

#include "tree/boosting/sklearn/model.hpp"

namespace brisk::tree::boosting::sklearn {

struct TreeView {
  std::span<const Record> nodes;
  std::span<const Subset> subsets;
  double* scores;  // one for each row
};

// Rows as values, as bins stored column by column, or both. Values, where given, decide: the bins
// then serve only the trees whose thresholds are the binning's.
struct WalkedRows {
  Index count;
  const Binning& binning;
  Strided<const double> values;
  const Bin* bins;
};

// Adds each row's leaf values to the scores, in the order of the trees. Returns false, with the
// scores spoilt, if a tree is damaged.
bool add_leaf_values(Job& job, std::span<const TreeView> trees, const WalkedRows& rows);

}  // namespace brisk::tree::boosting::sklearn
