#pragma once

#include "runtime/job.hpp"
#include "runtime/sparse.hpp"
#include "tree/tree.hpp"

namespace brisk::tree::boosting {

// Adds each row's leaf value to its score. For one pass down one small tree, dividing lists of rows
// is quicker than building a predictor. Codes of categories are below kMostBins.
void add_leaf_values(Job& job, const Tree& tree, const Rows& X, double* scores);

}  // namespace brisk::tree::boosting
