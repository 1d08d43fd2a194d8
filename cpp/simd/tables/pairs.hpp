// Sums over all pairs of some lines, which are the columns or the rows of a table. Plain data only;
// see simd/kernels.hpp.
//
// Lines are packed in panels: for each step of depth, one vector with a lane for each line.
#pragma once

#include "simd/kernels.hpp"

namespace brisk::simd {

// The most depth that a kernel takes. Three such panels stay in the first-level cache. Orders sums.
constexpr Index kPairDepth = 192;
// Whole tiles at every level, down and across.
constexpr Index kPairTileLines = 48;
// The rows that `project` takes are this far apart, which spreads them over the cache's sets.
constexpr Index kProjectionStride = kPairDepth + 16;
// It works on whole groups of so many rows.
constexpr Index kProjectionRows = 24;

// A rectangle of a table, to be read as (x - high - low) * scale. Rows and the shift are read in
// whole vectors, though the table never at or beyond `end`.
template <class T>
struct Patch {
  const void* first;
  const void* end;
  bool is_double;
  Index stride, rows, cols;
  Shift<T> shift;
};

template <class T>
struct PairBlock {
  const T* down;
  const T* across;
  Index n_down, n_across;  // rounded up to whole `lines` by the kernel
  Index depth, panel_stride;
  bool is_diagonal;  // sums above the diagonal may then be left out
  bool accumulates;
  Lookahead next[2];
  T* out;
  Index out_stride;
};

template <class T>
struct PairSums {
  Index lanes;
  Index lines;  // panels come in groups of so many lines
  // Packs the columns as lines, with each row times its factor unless those are null.
  void (*pack_columns)(const Patch<T>& patch, const T* factors, T* panels, Index panel_stride);
  // Packs the rows as lines, and writes up to the next multiple of four steps.
  void (*pack_rows)(const Patch<T>& patch, T* panels, Index panel_stride);
  // Copies the rows `kProjectionStride` apart.
  void (*copy_rows)(const Patch<T>& patch, T* out);
  void (*add_products)(const PairBlock<T>& block);
  // The same where `down` comes from `copy_rows`.
  void (*project)(const PairBlock<T>& block);
};

// Packs columns of whole numbers, less their whole centres, with two rows of int16 in each step.
// Returns whether all were whole but for their last bits, and within `kLargestWhole` of the centre.
template <class T>
using PackWhole = bool (*)(const Patch<T>& patch, const T* centres, std::int32_t* panels,
                           Index panel_stride);
constexpr Index kLargestWhole = 511;

// The Matérn kernels that have a closed form, by their smoothness.
enum class Radial { half, three_halves, five_halves, infinite };

struct PairKernels {
  PairSums<float> sums32;
  PairSums<double> sums64;
  PairSums<std::int32_t> whole;  // has only `add_products`, and that only where it is the faster
  PackWhole<float> pack_whole32;
  PackWhole<double> pack_whole64;
  void (*add_squared_gaps)(const PairBlock<double>& block);
  // From squared distances, which are read in whole vectors: the covariances and, unless null,
  // their derivatives by the logarithm of the length scale, over the squared distance if asked.
  void (*radial)(Radial kind, const double* squares, Index count, bool per_square, double* values,
                 double* slopes);
};

}  // namespace brisk::simd
