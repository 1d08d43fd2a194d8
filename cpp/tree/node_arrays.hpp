// A tree in preorder, as the arrays that Python keeps.
#pragma once

#include "runtime/buffer.hpp"
#include "tree/tree.hpp"

namespace brisk::tree {

struct NodeArrays {
  explicit NodeArrays(const Tree& tree);

  Index size;
  Buffer<Index> left, right, feature, n_rows;
  Buffer<double> threshold, impurity, weight;
  Buffer<std::uint8_t> gaps_left;
  // Each node's values; or, if there are `share_starts`, the shares of the listed classes.
  std::vector<double> values;
  std::vector<Index> share_starts, category_starts;
  std::vector<std::int32_t> share_classes, categories;
};

}  // namespace brisk::tree
