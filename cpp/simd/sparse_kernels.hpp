// Kernels in which a sparse row picks rows of a dense matrix.
#pragma once

#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

// Calls strip<Vectors>(col) over the columns, in as few strips as fit the registers.
template <int Vectors = 5, class Strip>
BRISK_INLINE void for_strips(Index col, Index cols, Strip strip) {
  constexpr Index kWidth = Vectors * kLanes<double>;
  for (; cols - col > kWidth - kLanes<double>; col += kWidth) {
    strip.template operator()<Vectors>(col);
  }
  if constexpr (Vectors > 1) {
    if (col < cols) for_strips<Vectors - 1>(col, cols, strip);
  }
}

void gather_rows(SparseRow row, const double* matrix, Index cols, double* out) {
  for_strips(0, cols, [=]<int Vectors>(Index col) {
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
  });
}

void scatter_rows(SparseRow row, const double* factors, Index cols, double* matrix) {
  for_strips(0, cols, [=]<int Vectors>(Index col) {
    Doubles own[Vectors];
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) own[v] = load(factors + col + v * kLanes<double>);
    for (Index at = 0; at < row.count; ++at) {
      const Doubles value = broadcast(row.values[at]);
      double* to = matrix + row.columns[at] * cols + col;
      BRISK_UNROLL
      for (int v = 0; v < Vectors; ++v, to += kLanes<double>) {
        store(to, multiply_add(value, own[v], load(to)));
      }
    }
  });
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
