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
};

}  // namespace brisk::simd
