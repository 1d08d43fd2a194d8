// The kernels that split and walk trees. Plain data only; see simd/kernels.hpp.
#pragma once

#include <cstdint>

namespace brisk::simd {

using Index = std::int64_t;

// A group holds this many rows, column by column, as unsigned integers in the order of the values.
constexpr Index kGroupRows = 64;

// The top levels of a tree, complete and numbered from 1, with node n above 2n and 2n + 1.
template <class T>
struct Crown {
  T thresholds[64];
  Index offsets[64];  // of each node's column in a group
  std::int32_t exits[64];
};

template <class T>
struct CrownKernel {
  int levels;
  // Writes the exit that each row of a group reaches.
  void (*descend)(const Crown<T>& crown, const T* group, std::uint32_t* nodes);
};

constexpr Index kBandColumns = 16, kMostComparedRows = 64;

// Some rows, at least one, of a table without gaps. `stride` is a multiple of `kBandColumns`.
struct NodeRows {
  const float* values;
  Index stride;
  const std::uint32_t* rows;
  Index count;
};

// Each row's mass and amount (see tree/squared_error.cpp), and the least that a side must hold.
struct SquaredErrors {
  const std::int64_t* rows;
  Index least_rows;
  std::int64_t least_mass;
};

// A tile holds this many rows, as lines of one signed byte for each row.
constexpr Index kTileRows = 256;

// A split of a tree with at most 256 leaves, which are numbered from left to right. A row goes
// right if its byte & mask exceeds the threshold, once the shift is added to both and has wrapped
// round. Each field but `line` is one byte four times over, which is quicker to spread.
struct ByteSplit {
  std::uint32_t line;  // where it starts in the tile
  std::uint32_t threshold, mask, shift;
  std::uint32_t first_leaf, first_right_leaf;
};

struct SplitKernels {
  void (*ranges)(const NodeRows& node, float* lows, float* highs);
  // The rows come in runs, which `runs` numbers. For each run and column it writes the weight of
  // the rows so far that are at most the threshold, and for each column the number of all such.
  void (*weigh_left)(const NodeRows& node, const std::uint32_t* weights, const std::uint32_t* runs,
                     const float* thresholds, std::uint32_t* left_weights,
                     std::uint32_t* left_rows);
  // The score of each column's best cut, or minus infinity, for up to `kMostComparedRows` rows.
  void (*best_scores)(const NodeRows& node, Index cols, const SquaredErrors& errors,
                      double* scores);
  // Writes the leaf of each row of a tile, given a tree's splits in preorder. A plain tile needs no
  // masks and no shifts.
  void (*pass_tile)(const ByteSplit* splits, Index count, const std::int8_t* tile, bool is_plain,
                    std::uint8_t* leaves);
};

}  // namespace brisk::simd
