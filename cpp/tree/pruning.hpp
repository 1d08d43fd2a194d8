// Cost-complexity pruning.
//
// A branch is cut at the alpha where its fall in impurity equals alpha times the leaves it adds.
// Going up from the leaves, each branch keeps a heap of the cuts inside it, and a node absorbs
// those that would come later than its own. That finds all alphas in one pass.
#pragma once

#include <span>
#include <vector>

#include "runtime/job.hpp"
#include "runtime/matrix.hpp"

namespace brisk::tree {

struct Pruning {
  double alpha;
  double rise;  // in impurity
  Index leaves_removed;
};

struct WeakestLinks {
  std::vector<double> alphas;  // for each node, the least at which it is a leaf or is gone
  std::vector<Pruning> path;   // the cuts that really happen, by rising alpha
};

// `falls` has the fall in impurity at each node that is split. Children follow their parents.
WeakestLinks weakest_links(Job& job, const Index* left, const Index* right,
                           std::span<const double> falls);

}  // namespace brisk::tree
