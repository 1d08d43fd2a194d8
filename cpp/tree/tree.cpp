#include "tree/tree.hpp"

namespace brisk::tree {
namespace {

// Appends source[begin, end) to `target`, and makes the range name the copy.
template <class T>
void append_range(const std::vector<T>& source, Index& begin, Index& end, std::vector<T>& target) {
  const Index first = std::ssize(target);
  if (begin < end) target.insert(target.end(), source.begin() + begin, source.begin() + end);
  begin = first;
  end = std::ssize(target);
}

}  // namespace

Index Tree::add_node() {
  nodes.emplace_back();
  for (Index k = 0; k < width; ++k) values.push_back(0);
  return size() - 1;
}

void Tree::graft(Index leaf, Tree branch) {
  branch_at_.resize(nodes.size(), kNoBranch);
  branch_at_[leaf] = std::ssize(branches_);
  branches_.push_back(std::move(branch));
}

const Tree* Tree::branch_at(Index node) const {
  const bool has_branch = node < std::ssize(branch_at_) && branch_at_[node] != kNoBranch;
  return has_branch ? &branches_[branch_at_[node]] : nullptr;
}

Index Tree::size_with_branches() const {
  Index total = size();
  for (const Tree& branch : branches_) total += branch.size_with_branches() - 1;
  return total;
}

Node& Tree::append_copy(const Tree& source, Index node) {
  Node& copy = nodes.emplace_back(source.nodes[node]);
  for (Index k = 0; k < width; ++k) values.push_back(source.values[node * width + k]);
  append_range(source.categories, copy.categories_begin, copy.categories_end, categories);
  append_range(source.shares, copy.shares_begin, copy.shares_end, shares);
  return copy;
}

Tree Tree::in_preorder() const {
  Tree ordered;
  ordered.width = width;
  const Index total = size_with_branches();
  ordered.nodes.reserve(total);  // so that the links below stay valid
  ordered.values.reserve(total * width);
  struct Visit {
    const Tree* part;
    Index node;
    Index* link;  // the parent's field that gets the node's new number
  };
  Index root = 0;
  for (std::vector<Visit> stack{{this, 0, &root}}; !stack.empty();) {
    auto [part, node, link] = stack.back();
    stack.pop_back();
    while (const Tree* branch = part->branch_at(node)) part = branch, node = 0;
    *link = ordered.size();
    Node& copy = ordered.append_copy(*part, node);
    if (copy.left < 0) continue;
    stack.push_back({part, copy.right, &copy.right});
    stack.push_back({part, copy.left, &copy.left});
  }
  return ordered;
}

}  // namespace brisk::tree
