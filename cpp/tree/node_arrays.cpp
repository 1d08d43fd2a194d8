#include "tree/node_arrays.hpp"

namespace brisk::tree {
namespace {

// In preorder, each node's entries follow those of the one before.
std::vector<Index> starts_of(const Tree& tree, Index Node::* begin, Index end) {
  std::vector<Index> starts(tree.size() + 1, end);
  std::ranges::transform(tree.nodes, starts.begin(), begin);
  return starts;
}

}  // namespace

NodeArrays::NodeArrays(const Tree& tree)
    : size(tree.size()),
      left(size),
      right(size),
      feature(size),
      n_rows(size),
      threshold(size),
      impurity(size),
      weight(size),
      gaps_left(size),
      values(tree.values),
      categories(tree.categories) {
  for (Index i = 0; i < size; ++i) {
    const Node& node = tree.nodes[i];
    left[i] = node.left, right[i] = node.right, feature[i] = node.feature, n_rows[i] = node.n_rows;
    threshold[i] = node.threshold, impurity[i] = node.impurity, weight[i] = node.weight;
    gaps_left[i] = node.gaps_left;
  }
  if (!categories.empty()) {
    category_starts = starts_of(tree, &Node::categories_begin, std::ssize(categories));
  }
  if (tree.width > 0) return;
  share_starts = starts_of(tree, &Node::shares_begin, std::ssize(tree.shares));
  share_classes.resize(tree.shares.size()), values.resize(tree.shares.size());
  std::ranges::transform(tree.shares, share_classes.begin(), &ClassShare::label);
  std::ranges::transform(tree.shares, values.begin(), &ClassShare::share);
}

}  // namespace brisk::tree
