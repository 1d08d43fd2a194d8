// Hyperplanes, and the way of a row down a tree whose nodes may test them.
#pragma once

#include <cmath>
#include <span>

#include "runtime/job.hpp"
#include "tree/prediction/tree_arrays.hpp"

namespace brisk::tree {

// A view of two vectors with an entry for each column.
struct Plane {
  const double* center;
  const double* direction;

  // How far a row lies along the direction, as a finite number. A gap counts as the centre.
  double score(RealMatrix X, Index row) const;
};

// What a node asks of a column's value or of a plane's score.
struct NodeTest {
  double threshold;  // NaN for a split on categories
  bool gaps_left;
  std::span<const std::int32_t> listed;  // the sorted codes that go the other way than gaps

  bool sends_left(double value) const {
    if (std::isnan(value)) return gaps_left;
    if (!std::isnan(threshold)) return value <= threshold;
    return std::binary_search(listed.begin(), listed.end(), value) != gaps_left;
  }
};

// A feature of X.cols + p stands for plane p.
struct ObliqueArrays : TreeArrays {
  Matrix<const double> centers, directions;
};

// Writes the number of each row's leaf.
void find_oblique_leaves(Job& job, const ObliqueArrays& tree, RealMatrix X, Index* leaves);

}  // namespace brisk::tree
