#include "tree/tree.hpp"

namespace brisk::tree {

Index Tree::add_node() {
  nodes.emplace_back();
  values.resize(values.size() + width);
  return size() - 1;
}

void Tree::copy_node(Index place, const Tree& source, Index node) {
  Node& copy = nodes[place] = source.nodes[node];
  std::copy_n(source.values.data() + node * width, width, value(place));
  const auto codes = source.categories.begin();
  const Index begin = std::ssize(categories);
  categories.insert(categories.end(), codes + copy.categories_begin, codes + copy.categories_end);
  copy.categories_begin = begin;
  copy.categories_end = std::ssize(categories);
  const auto listed = source.shares.begin();
  const Index first = std::ssize(shares);
  shares.insert(shares.end(), listed + copy.shares_begin, listed + copy.shares_end);
  copy.shares_begin = first;
  copy.shares_end = std::ssize(shares);
}

void Tree::graft(Index leaf, const Tree& branch) {
  const Index shift = size() - 1;
  for (Index node = 0; node < branch.size(); ++node) {
    const Index place = node == 0 ? leaf : add_node();
    copy_node(place, branch, node);
    if (nodes[place].left < 0) continue;
    nodes[place].left += shift;
    nodes[place].right += shift;
  }
}

Tree Tree::in_preorder() const {
  Tree ordered;
  ordered.width = width;
  ordered.nodes.resize(nodes.size());
  ordered.values.resize(values.size());
  struct Visit {
    Index node;
    Index* link;
  };
  Index root = 0, count = 0;
  for (std::vector<Visit> stack{{0, &root}}; !stack.empty(); ++count) {
    const Visit visit = stack.back();
    stack.pop_back();
    *visit.link = count;
    ordered.copy_node(count, *this, visit.node);
    Node& node = ordered.nodes[count];
    if (node.left < 0) continue;
    stack.push_back({node.right, &node.right});
    stack.push_back({node.left, &node.left});
  }
  return ordered;
}

}  // namespace brisk::tree
