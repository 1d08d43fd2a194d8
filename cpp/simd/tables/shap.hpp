// Plain data only; see simd/kernels.hpp.
#pragma once

#include "simd/kernels.hpp"

namespace brisk::simd {

// A split of a tree with one value in each leaf. A tree is its splits in preorder, and where only
// one branch is a leaf, that is the second. A player is a group of columns that is credited as one.
struct ShapSplit {
  double threshold;  // values up to this go left
  double share;      // of the training rows here, those in the first branch
  double reach;      // the product of the shares on the way here, at splits of the same player
  double first_value, second_value;  // of branches that are leaves
  // Sorted codes that go the other way than gaps, or null at a split of numbers.
  const std::int32_t* categories;
  std::int32_t n_categories;
  std::int32_t column;
  std::int32_t player;
  std::int32_t previous;  // the level of the nearest split above of the same player, or -1
  std::int32_t second;    // how many places on the second branch is; 0 if it is a leaf
  bool is_twig;           // both branches are leaves
  bool gaps_left;
  bool is_right_first;
};

// Points between 0 and 1, and their weights. Both arrays are padded to whole vectors of any width.
struct Quadrature {
  const double* points;
  const double* weights;
  Index count;
};

constexpr Index kShapPadding = 8;

// A split on the way down from the root.
struct ShapFrame {
  const ShapSplit* split;
  bool is_in_second;
};

struct ShapBlock {
  const double* columns;  // by column and then row
  double* credits;        // by player and then row
  ShapFrame* frames;      // one for each level
  // For each level and one more: (2 * points + 3) * rows + 2 * padded points.
  double* scratch;
};

struct ShapKernel {
  Index rows;  // in a block
  // Adds the SHAP values of a tree with `depth` levels of splits to the block's credits.
  void (*add_credits)(const ShapSplit* splits, Index depth, Quadrature rule, ShapBlock block);
};

// Both give a row the same bits.
struct ShapKernels {
  ShapKernel narrow, wide;
};

}  // namespace brisk::simd
