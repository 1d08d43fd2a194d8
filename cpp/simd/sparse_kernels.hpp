// Kernels in which a sparse row picks rows of a dense matrix.
#pragma once

#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

// Writes columns from `col` on, in as few strips as fit the registers.
template <int Vectors>
BRISK_INLINE void gather_strips(SparseRow row, const double* matrix, Index col, Index cols,
                                double* out) {
  constexpr Index kWidth = Vectors * kLanes<double>;
  for (; cols - col > kWidth - kLanes<double>; col += kWidth) {
    Doubles sums[Vectors] = {};
    for (Index at = 0; at < row.count; ++at) {
      const Doubles value = broadcast(row.values[at]);
      const double* from = matrix + row.columns[at] * cols + col;
      BRISK_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        sums[v] = multiply_add(value, load(from + v * kLanes<double>), sums[v]);
      }
    }
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) store(out + col + v * kLanes<double>, sums[v]);
  }
  if constexpr (Vectors > 1) gather_strips<Vectors - 1>(row, matrix, col, cols, out);
}

void gather_rows(SparseRow row, const double* matrix, Index cols, double* out) {
  gather_strips<5>(row, matrix, 0, cols, out);
}

// to += value * factors, in vectors of this many lanes and then in ever narrower ones. A wider last
// vector would overlap the next row's first, whose load would have to wait for its store.
template <int Lanes>
BRISK_INLINE void add_multiple(double value, const double* factors, Index count, double* to) {
  using V = Vector<double, Lanes>;
  while (count >= Lanes) {
    store(to, load_as<V>(to) + value * load_as<V>(factors));
    count -= Lanes, factors += Lanes, to += Lanes;
    if (Lanes < kLanes<double>) break;
  }
  if constexpr (Lanes > 2) {
    add_multiple<Lanes / 2>(value, factors, count, to);
  } else if (count > 0) {
    *to += value * *factors;
  }
}

void scatter_rows(SparseRow row, const double* factors, Index cols, double* matrix) {
  for (Index at = 0; at < row.count; ++at) {
    add_multiple<kLanes<double>>(row.values[at], factors, cols, matrix + row.columns[at] * cols);
  }
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
