// The trees of Liu, Ting and Zhou's isolation forest: random splits, which set odd rows apart
// early.
#pragma once

#include <span>

#include "runtime/sparse.hpp"
#include "tree/isolation/sampler.hpp"
#include "tree/tree.hpp"

namespace brisk::tree::isolation {

struct Table {
  Rows X;
  const bool* is_categorical;  // by column; its codes count from 0, and NaN is an unknown one
};

// What one tree is grown from. Its features are places in `columns`, or all columns if that is
// empty.
struct Lot {
  std::uint64_t seed;
  std::span<const Index> columns;  // ascending
};

// A node's value is its path length: its depth, and the splits that its rows would still need on
// average. Progress counts trees.
std::vector<Tree> grow_forest(Job& job, Table table, const Sampler& sampler, Index max_depth,
                              std::span<const Lot> lots);

}  // namespace brisk::tree::isolation
