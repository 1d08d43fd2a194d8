// The rows in the leaves of a box tree (distance/box_tree.hpp), each leaf small enough that one
// word has a bit for each of its rows.
#pragma once

#include <bit>
#include <vector>

#include "density/disjoint_sets.hpp"
#include "distance/exact.hpp"
#include "runtime/buffer.hpp"
#include "simd/tables/density.hpp"

namespace brisk::density {

using distance::kInfinity;

// Some of a leaf's rows, or of a batch's queries.
using Mask = std::uint64_t;
constexpr Index kMaskBits = 64;

constexpr Mask bit(Index i) { return Mask{1} << i; }
constexpr Mask first_bits(Index count) { return count == 0 ? 0 : ~Mask{0} >> (kMaskBits - count); }

// The places of a mask's bits, for a range-based loop.
struct Bits {
  Mask mask;

  Bits begin() const { return *this; }
  Mask end() const { return 0; }
  bool operator!=(Mask other) const { return mask != other; }
  int operator*() const { return std::countr_zero(mask); }
  void operator++() { mask &= mask - 1; }
};

// Sums that were added in different orders are within this share of each other.
constexpr double kSumRounding = 1e-11;

class LeafTree {
 public:
  // The boxes enclose the `guide`: the rows, or summaries of them. If it has no columns, there are
  // no boxes, and the rows stay in their order.
  LeafTree(Job& job, const RealMatrix& guide, Index most_leaf_rows);

  Index n_rows() const { return row_at_.size(); }
  Index n_nodes() const { return n_nodes_; }
  Index first_leaf() const { return n_nodes_ / 2; }
  bool is_leaf(Index node) const { return node >= first_leaf(); }
  static Index left(Index node) { return 2 * node + 1; }
  static Index right(Index node) { return 2 * node + 2; }

  // A node's rows are those at the positions from begin to end.
  Item begin(Index node) const { return static_cast<Item>(spans_[2 * node]); }
  Item end(Index node) const { return static_cast<Item>(spans_[2 * node + 1]); }
  Index size(Index node) const { return end(node) - begin(node); }
  Index row_at(Index position) const { return row_at_[position]; }
  Index leaf_at(Index position) const;

  Index cols() const { return cols_; }
  simd::Box box(Index node) const {
    return {lows_.data() + node * cols_, highs_.data() + node * cols_};
  }
  // The guide by position, in exact panels.
  const double* panel_from(Index position) const { return panels_.data() + position * cols_; }
  double value(Index position, Index column) const {
    const Index lane = position % distance::kExactPanelRows;
    return panel_from(position - lane)[column * distance::kExactPanelRows + lane];
  }
  // The child on the same side of the node's cut as a position.
  Index nearer_child(Index node, Index position) const {
    if (cols_ == 0) return left(node);
    const Index column = cut_columns_[node];
    return left(node) + (value(position, column) >= box(right(node)).low[column]);
  }

  // Calls visit(leaf) for every leaf, from any thread.
  void for_leaves(Job& job, double cycles_per_row, Callback<Index> visit) const;

  // A value for each node: of_leaf(leaf) for the leaves, and join(left's, right's) above them.
  template <class OfLeaf, class Join>
  auto fold(Job& job, OfLeaf of_leaf, Join join) const {
    std::vector<decltype(of_leaf(0))> values(n_nodes_);
    for_leaves(job, 8, [&](Index leaf) { values[leaf] = of_leaf(leaf); });
    for (Index node = first_leaf() - 1; node >= 0; --node) {
      values[node] = join(values[left(node)], values[right(node)]);
    }
    return values;
  }

  // For each node, the least of value_at(position), or `none`.
  template <class T, class ValueAt>
  std::vector<T> least(Job& job, T none, ValueAt value_at) const {
    const auto of_leaf = [&](Index leaf) {
      T found = none;
      for (Item at = begin(leaf); at < end(leaf); ++at) found = std::min<T>(found, value_at(at));
      return found;
    };
    return fold(job, of_leaf, [](T a, T b) { return std::min(a, b); });
  }

  // For each leaf, the rows for which is_chosen(position); above, a mask that is 0 if all are.
  template <class IsChosen>
  std::vector<Mask> choose(Job& job, IsChosen is_chosen) const {
    const auto of_leaf = [&](Index leaf) {
      Mask chosen = 0;
      for (Item i = 0; i < size(leaf); ++i) chosen |= Mask{is_chosen(begin(leaf) + i)} << i;
      return chosen;
    };
    return fold(job, of_leaf, std::bit_or<Mask>());
  }

 private:
  void set_spans(Index n_parents);
  // `order` names the rows of the root's positions.
  void grow_subtree(Job& job, const RealMatrix& guide, Index root, const Item* order);

  Index cols_;
  Index n_nodes_;
  Buffer<Index> row_at_, spans_, cut_columns_;
  Buffer<double> lows_, highs_, panels_;
};

}  // namespace brisk::density
