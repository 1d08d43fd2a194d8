// The direct sum of one pair of rows, whose order all exact kernels keep; see tables/distances.hpp.
#pragma once

#include "simd/norms.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

constexpr int kPartials = 8;
constexpr int kDoubleLanes = kLanes<double>;
constexpr int kPartialVectors = kPartials / kDoubleLanes;

template <class N, class V>
BRISK_INLINE V join(V a, V b) {
  if constexpr (N::kTakesLargest) return greater(a, b);
  return a + b;
}

template <class N, class V>
BRISK_INLINE V join_partials(const V* s) {
  return join<N>(join<N>(join<N>(s[0], s[1]), join<N>(s[2], s[3])),
                 join<N>(join<N>(s[4], s[5]), join<N>(s[6], s[7])));
}

// The lanes from column j on, with zeros past the last column.
template <class T>
BRISK_INLINE Doubles load_tail(const T* row, Index j, Index cols) {
  if (j + kDoubleLanes <= cols) return load_doubles(row + j);
  Doubles tail = {};
  BRISK_UNROLL
  for (int i = 0; i < kDoubleLanes - 1; ++i) {
    if (j + i < cols) tail[i] = row[j + i];
  }
  return tail;
}

template <class N, class T>
double typed_pair_sum(const double* query, const T* row, Index cols, double p) {
  Doubles partial[kPartialVectors] = {};
  Index j = 0;
  for (; j + kPartials <= cols; j += kPartials) {
    BRISK_UNROLL
    for (int v = 0; v < kPartialVectors; ++v) {
      const Index at = j + v * kDoubleLanes;
      partial[v] = join<N>(partial[v], N::term(load(query + at) - load_doubles(row + at), p));
    }
  }
  double sums[kPartials];
  BRISK_UNROLL
  for (int v = 0; v < kPartialVectors; ++v, j += kDoubleLanes) {
    if (j < cols) {
      const Doubles difference = load_tail(query, j, cols) - load_tail(row, j, cols);
      partial[v] = join<N>(partial[v], N::term(difference, p));
    }
    store(sums + v * kDoubleLanes, partial[v]);
  }
  return join_partials<N>(sums);
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
