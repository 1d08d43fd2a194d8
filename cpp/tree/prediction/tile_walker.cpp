#include "tree/prediction/tile_walker.hpp"

#include "simd/dispatch.hpp"

namespace brisk::tree {
namespace {

// Searches that are under way at once, and trees that are summed at once: what the registers hold.
constexpr Index kSearchesAbreast = 4;
constexpr int kTreesAbreast = 8;

// In cycles, with vectors of 32 bytes. The other walkers take longer still over rows with gaps.
constexpr double kPerSplitAndTile = 11, kPerColumn = 9, kPerLeaf = 1.5, kToLayOutSplit = 150;
constexpr double kPerWalk = 6, kPerPlainStep = 1.7, kPerCarefulStep = 7;
// Such a model is laid out in a tenth of a second, during which Ctrl-C waits.
constexpr Index kMostSplits = 1 << 20;

}  // namespace

const ByteTrees* byte_trees_if_faster(const Job& job, const FlatTrees& trees, Index n_rows) {
  const Index n_trees = trees.n_trees(), n_splits = trees.first_leaf(n_trees) - n_trees;
  if (n_rows < kSearchesAbreast || n_splits > kMostSplits) return nullptr;
  double walked = 0;
  for (Index tree = 0; tree < n_trees; ++tree) {
    if (trees.first_leaf(tree + 1) - trees.first_leaf(tree) > ByteTrees::kMostLeaves)
      return nullptr;
    walked += kPerWalk +
              trees.usual_depth(tree) * (trees.has_categories() ? kPerCarefulStep : kPerPlainStep);
  }
  const double narrowness = std::max(1.0, 8.0 / simd::dense_kernels<float>().lanes);
  const double per_tile =
      kPerSplitAndTile * ((trees.has_categories() ? 2 : 0) + narrowness) * n_splits +
      kPerColumn * std::min(trees.n_features(), n_splits) * TileWalker::kRows;
  // The busiest thread sets the time. The other walkers share rows evenly; a tile is not shared.
  const Index rows_each = ceil_div(n_rows, job.threads_for(walked * n_rows));
  const Index tiles_each = ceil_div(rows_each, TileWalker::kRows);
  const double tiled =
      per_tile * tiles_each + kPerLeaf * n_trees * std::min(n_rows, tiles_each * TileWalker::kRows);
  const double saved = walked * rows_each - tiled;
  // Calls that each save too little to repay the layout do so together.
  return saved > 0 ? trees.byte_trees(saved / (kToLayOutSplit * n_splits + 1)) : nullptr;
}

template <class T>
void TileWalker::load(std::span<const T* const> rows) {
  n_rows_ = std::ssize(rows);
  is_plain_ = trees_.category_columns().empty();
  const T* padded[kRows];
  std::fill(std::ranges::copy(rows, padded).out, padded + kRows, rows[0]);
  for (const auto& column : trees_.number_columns()) write(column, padded);
  for (const auto& column : trees_.category_columns()) write(column, padded);
}

template void TileWalker::load(std::span<const float* const>);
template void TileWalker::load(std::span<const double* const>);

template <class T>
void TileWalker::write(const ByteTrees::NumberColumn& column, const T* const* rows) {
  alignas(64) T values[kRows];
  alignas(64) std::uint64_t keys[kRows];
  alignas(64) std::int32_t ranks[kRows];
  const Index feature = column.feature;
#pragma GCC unroll 4
  for (Index i = 0; i < kRows; ++i) values[i] = rows[i][feature];
  for (Index i = 0; i < kRows; ++i) keys[i] = key_of<std::uint64_t>(values[i]);

  const std::uint64_t* const thresholds = column.keys.data();
  const int levels = column.levels;
  for (Index i = 0; i < kRows; i += kSearchesAbreast) {
    std::size_t nodes[kSearchesAbreast];
    std::ranges::fill(nodes, 1);
    for (int level = 0; level < levels; ++level) {
#pragma GCC unroll 16
      for (Index k = 0; k < kSearchesAbreast; ++k) {
        nodes[k] += nodes[k] + (thresholds[nodes[k]] < keys[i + k]);
        asm("" : "+r"(nodes[k]));  // vectors would have to gather
      }
    }
#pragma GCC unroll 16
    for (Index k = 0; k < kSearchesAbreast; ++k) ranks[i + k] = static_cast<std::int32_t>(nodes[k]);
  }

  int has_gaps = 0;
  for (Index i = 0; i < kRows; ++i) has_gaps |= values[i] != values[i];
  is_plain_ &= !has_gaps;
  for (Index line = 0; line < column.n_lines; ++line) {
    std::int8_t* __restrict bytes = &tile_[(column.first_line + line) * kRows];
    const auto lowest = static_cast<int>((1 << levels) + line * ByteTrees::kThresholdsPerLine);
    for (Index i = 0; i < kRows; ++i) {
      bytes[i] = ByteTrees::kLowest +
                 std::min(std::max(ranks[i] - lowest, 0), ByteTrees::kThresholdsPerLine);
    }
    if (!has_gaps) continue;
    for (Index i = 0; i < kRows; ++i)
      bytes[i] = values[i] != values[i] ? ByteTrees::kGap : bytes[i];
  }
}

template <class T>
void TileWalker::write(const ByteTrees::CategoryColumn& column, const T* const* rows) {
  std::int32_t codes[kRows];
  const auto n_codes = static_cast<double>(column.n_codes);
  for (Index i = 0; i < kRows; ++i) {
    const double code = rows[i][column.feature];
    const double listed = code >= 0 && code < n_codes ? code : n_codes;
    codes[i] = static_cast<std::int32_t>(listed);
    // As in FlatTrees::is_listed(), only a small code may have a fraction.
    if (codes[i] != listed && listed >= 64) codes[i] = static_cast<std::int32_t>(n_codes);
  }
  for (Index line = 0; line < column.n_lines; ++line) {
    std::int8_t* __restrict bytes = &tile_[(column.first_line + line) * kRows];
    const std::int8_t* table = &column.bytes[line * (column.n_codes + 1)];
#pragma GCC unroll 8
    for (Index i = 0; i < kRows; ++i) bytes[i] = table[codes[i]];
  }
}

void TileWalker::pass(Index tree, std::uint8_t* leaves) const {
  const std::span splits = trees_.splits(tree);
  simd::kernels().splits.pass_tile(splits.data(), std::ssize(splits), tile_.data(), is_plain_,
                                   leaves);
}

void TileWalker::walk(Index tree, Leaf* leaves) const {
  alignas(64) std::uint8_t reached[kRows];
  pass(tree, reached);
  const Leaf* numbers = trees_.leaves(tree);
  for (Index i = 0; i < n_rows_; ++i) leaves[i] = numbers[reached[i]];
}

template <int kTrees>
void TileWalker::add_values_of(Index first_tree, double* sums) const {
  alignas(64) std::uint8_t reached[kTrees][kRows];
  const double* values[kTrees];
  for (int t = 0; t < kTrees; ++t) {
    pass(first_tree + t, reached[t]);
    values[t] = trees_.values(first_tree + t);
  }
  for (Index i = 0; i < n_rows_; ++i) {
    double sum = sums[i];
#pragma GCC unroll 16
    for (int t = 0; t < kTrees; ++t) sum += values[t][reached[t][i]];
    sums[i] = sum;
  }
}

void TileWalker::add_values(double* sums) const {
  Index tree = 0;
  for (; tree + kTreesAbreast <= trees_.n_trees(); tree += kTreesAbreast) {
    add_values_of<kTreesAbreast>(tree, sums);
  }
  for (; tree < trees_.n_trees(); ++tree) add_values_of<1>(tree, sums);
}

}  // namespace brisk::tree
