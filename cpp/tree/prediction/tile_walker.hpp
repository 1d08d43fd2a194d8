// The walker for many rows and small trees, with or without gaps and categories. It writes a tile
// of rows as the bytes of ByteTrees, and passes that through each tree.
#pragma once

#include "runtime/buffer.hpp"
#include "tree/prediction/flat_trees.hpp"

namespace brisk::tree {

// Null unless the other walkers would be slower on so many rows.
const ByteTrees* byte_trees_if_faster(const Job& job, const FlatTrees& trees, Index n_rows);

// One for each thread.
class alignas(64) TileWalker {
 public:
  static constexpr Index kRows = simd::kTileRows;

  explicit TileWalker(const ByteTrees& trees)
      : trees_(trees), tile_(std::max<Index>(trees.n_lines(), 1) * kRows) {}

  // Takes from 1 to kRows rows in place of the last.
  template <class T>
  void load(std::span<const T* const> rows);

  // Writes each row's leaf.
  void walk(Index tree, Leaf* leaves) const;

  // Adds each row's leaves to its sum, in the order of the trees. Each leaf must have one value.
  void add_values(double* sums) const;

 private:
  template <class T>
  void write(const ByteTrees::NumberColumn& column, const T* const* rows);
  template <class T>
  void write(const ByteTrees::CategoryColumn& column, const T* const* rows);
  void pass(Index tree, std::uint8_t* leaves) const;
  template <int kTrees>
  void add_values_of(Index first_tree, double* sums) const;

  const ByteTrees& trees_;
  Buffer<std::int8_t> tile_;
  Index n_rows_ = 0;
  bool is_plain_ = true;  // without gaps, in trees without categories
};

}  // namespace brisk::tree
