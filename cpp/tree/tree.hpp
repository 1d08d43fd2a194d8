// A fitted tree, as the growers build it. Python keeps it as scikit-learn's arrays.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/matrix.hpp"

namespace brisk::tree {

// Up to this many classes, every node holds a share for each. With more, nearly all would be zeros,
// so only leaves hold shares, and only of the classes that they have.
constexpr Index kMostDenseClasses = 16;

struct ClassShare {
  std::int32_t label;
  double share;
};

struct Node {
  Index left = -1;
  Index right = -1;
  Index feature = -2;
  double threshold = -2;  // values up to this go left; NaN for a split on categories
  bool gaps_left = false;
  double impurity = 0;
  double weight = 0;  // of the node's rows
  Index n_rows = 0;
  // The sorted codes in Tree::categories that go the other way than gaps and all other codes.
  Index categories_begin = 0;
  Index categories_end = 0;
  // A leaf's entries in Tree::shares, sorted by class.
  Index shares_begin = 0;
  Index shares_end = 0;
};

struct Tree {
  Index width = 1;  // values per node; 0 if the leaves list their shares
  std::vector<Node> nodes;
  std::vector<double> values;
  std::vector<std::int32_t> categories;
  std::vector<ClassShare> shares;

  Index size() const { return std::ssize(nodes); }
  double* value(Index node) { return values.data() + node * width; }

  Index add_node();

  // Lets `branch` stand in for a leaf. Its nodes join this tree's only in in_preorder(), since
  // copying them at each graft would take a twentieth of a forest's fit.
  void graft(Index leaf, Tree branch);

  // The same tree, numbered so that each node is followed by its left branch and then its right.
  Tree in_preorder() const;

 private:
  static constexpr Index kNoBranch = -1;

  const Tree* branch_at(Index node) const;
  Index size_with_branches() const;
  Node& append_copy(const Tree& source, Index node);

  std::vector<Tree> branches_;
  std::vector<Index> branch_at_;  // by node, a place in `branches_`
};

}  // namespace brisk::tree
