// What each leaf adds to a row's outputs: a value for every output, or, where there are many
// classes, a list of those that it has.
#pragma once

#include <vector>

#include "tree/prediction/tree_arrays.hpp"

namespace brisk::tree {

// A leaf's number among those of all trees.
using Leaf = std::uint32_t;

class LeafValues {
 public:
  LeafValues(Index width, bool are_listed, Index n_leaves);

  Index width() const { return width_; }

  // Takes a node of a tree as the next leaf.
  void append(const TreeArrays& tree, Index node);

  std::span<const double> of_leaves(Leaf begin, Leaf end) const {
    return {values_.data() + start(begin), values_.data() + start(end)};
  }

  // Adds the values of leaves[i] at outputs + i * stride.
  void add_to(std::span<const Leaf> leaves, double* outputs, Index stride) const {
    if (are_listed_) return add_listed(leaves, outputs, stride);
    // The commonest widths get loops without an inner one.
    if (width_ == 1) return add_all(leaves, outputs, stride, std::integral_constant<Index, 1>{});
    if (width_ == 2) return add_all(leaves, outputs, stride, std::integral_constant<Index, 2>{});
    add_all(leaves, outputs, stride, width_);
  }

 private:
  Index start(Leaf leaf) const { return are_listed_ ? starts_[leaf] : leaf * width_; }

  template <class Width>
  void add_all(std::span<const Leaf> leaves, double* outputs, Index stride, Width width) const {
    for (const Leaf leaf : leaves) {
      const double* values = values_.data() + leaf * Index{width};
#pragma omp simd
      for (Index k = 0; k < width; ++k) outputs[k] += values[k];
      outputs += stride;
    }
  }

  void add_listed(std::span<const Leaf> leaves, double* outputs, Index stride) const {
    for (const Leaf leaf : leaves) {
      for (Index at = starts_[leaf]; at < starts_[leaf + 1]; ++at)
        outputs[classes_[at]] += values_[at];
      outputs += stride;
    }
  }

  Index width_;
  bool are_listed_;
  std::vector<double> values_;
  // If they are listed: where each leaf's values start, and the class of each.
  std::vector<Index> starts_{0};
  std::vector<std::int32_t> classes_;
};

}  // namespace brisk::tree
