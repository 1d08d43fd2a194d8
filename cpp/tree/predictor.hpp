// Walks rows down fitted trees. Threads take blocks of rows, and each block goes through all trees
// with the walker that suits it; the parts are in prediction/.
#pragma once

#include "runtime/sparse.hpp"
#include "tree/planes.hpp"
#include "tree/prediction/flat_trees.hpp"

namespace brisk::tree {

// Rows of a matrix: all of them, or those listed.
struct ChosenRows {
  Rows X;
  const Index* chosen;
  Index count;

  Index operator[](Index i) const { return chosen ? chosen[i] : i; }
};

class Predictor {
 public:
  // Leaves hold `width` values. Tree t adds to group t mod `groups` of the outputs.
  // Throws std::invalid_argument unless the arrays describe trees over these columns and planes.
  Predictor(Job& job, std::span<const TreeArrays> trees, Planes planes, Index width, Index groups);

  Index n_trees() const { return trees_.n_trees(); }
  Index n_outputs() const { return trees_.leaf_values().width() * groups_; }

  // Adds each row's leaf values to its outputs, in the order of the trees.
  void add_values(Job& job, ChosenRows rows, double* outputs) const;

  // The node that is each row's leaf in each tree.
  void find_leaves(Job& job, ChosenRows rows, Index* nodes) const;

 private:
  Index groups_;
  Planes planes_;
  FlatTrees trees_;
};

}  // namespace brisk::tree
