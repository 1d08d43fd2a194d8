// The two ways to fit a tree to residuals: ours, and with scikit-learn's meanings and stream.
#pragma once

#include <functional>

#include "tree/forest.hpp"
#include "tree/scikit/table.hpp"

namespace brisk::tree::gradient {

// In its tree, children follow their parents.
using GrowTree = std::function<Tree(Job&, const Training&, std::uint64_t seed)>;

// The table must outlive the result. Unless `is_weighted`, every weight must be 0 or 1.
GrowTree our_grower(Job& job, const RankedTable& table, const Growth& growth, double ccp_alpha,
                    bool is_weighted);
GrowTree scikit_grower(Job& job, scikit::Table& table, const Growth& growth, bool is_weighted);

}  // namespace brisk::tree::gradient
