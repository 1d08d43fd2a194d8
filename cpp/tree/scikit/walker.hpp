// Predicts from scikit-learn's own arrays, as they are at the call, so that nothing can be stale.
#pragma once

#include <span>

#include "runtime/sparse.hpp"
#include "tree/scikit/nodes.hpp"

namespace brisk::tree::scikit {

// Nothing in the nodes is trusted, but there is at least one.
struct TreeView {
  std::span<const Node> nodes;
  const double* values;
};

// A float32 matrix in any order, whose steps count floats; or the entries of a `sparse` one.
struct Features {
  const float* data;
  Index rows;
  Index cols;
  Index row_step;
  Index col_step;
  const SparseMatrix* sparse = nullptr;
};

// Thrown where a row meets a child or a column out of range, or a child before its parent.
struct IrregularTree {};

// Adds the `width` values of each row's leaves to its sums, in the order of the trees. With
// `votes`, tree t instead adds votes[2t] for its leaf's greatest value and votes[2t + 1] for the
// others.
void add_values(Job& job, std::span<const TreeView> trees, Features X, Index width,
                const double* votes, double* sums);

// Writes a row of leaves for each tree.
void find_leaves(Job& job, std::span<const TreeView> trees, Features X, Index* leaves);

}  // namespace brisk::tree::scikit
