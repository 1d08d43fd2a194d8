// The direct sums between two sets of long rows, read in place, with the partial sums in the lanes.
#pragma once

#include "simd/pair_sums.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

// Adds the columns [begin, end) to one vector of partial sums of each pair of a tile.
template <class N, class T>
BRISK_INLINE void add_cross_terms(const double* const* queries, const T* const* rows, Index begin,
                                  Index end, bool is_first, double p, double* partials) {
  constexpr int kSide = kCrossTileRows;
  const auto place = [=](int q, int r) { return partials + (q * kCrossRows + r) * kPartials; };
  Doubles sums[kSide * kSide] = {};
  if (!is_first) {
    BRISK_UNROLL
    for (int i = 0; i < kSide * kSide; ++i) sums[i] = load(place(i / kSide, i % kSide));
  }
  // Half of the differences come from the multipliers, with the same bits, since some CPUs add in
  // other units, which would have two thirds of the work.
  Doubles minus_one = broadcast(-1.0);
#ifdef __FMA__
  BRISK_KEEP_IN_REGISTER(minus_one);
#endif
  const auto add = [&](auto read) __attribute__((always_inline)) {
    Doubles values[kSide];
    BRISK_UNROLL
    for (int r = 0; r < kSide; ++r) values[r] = read(rows[r]);
    BRISK_UNROLL
    for (int q = 0; q < kSide; ++q) {
      const Doubles query = read(queries[q]);
      BRISK_UNROLL
      for (int r = 0; r < kSide; ++r) {
        const int i = q * kSide + r;
        const Doubles gap = i % 2 ? query - values[r] : multiply_add(values[r], minus_one, query);
        sums[i] = join<N>(sums[i], N::term(gap, p));
      }
    }
  };
  Index j = begin;
  for (; j + kDoubleLanes <= end; j += kPartials) {
    add([=](const auto* row) __attribute__((always_inline)) { return load_doubles(row + j); });
  }
  if (j < end) {
    add([=](const auto* row) __attribute__((always_inline)) { return load_tail(row, j, end); });
  }
  BRISK_UNROLL
  for (int i = 0; i < kSide * kSide; ++i) store(place(i / kSide, i % kSide), sums[i]);
}

template <class N, class T>
void typed_cross_sums(const double* queries, Index n_queries, const T* rows, Index n_rows,
                      Index cols, double p, double* sums) {
  // So many columns of a tile's rows stay in the first-level cache.
  constexpr Index kStretch = 384;
  alignas(64) double partials[kCrossRows][kCrossRows][kPartials];
  for (Index begin = 0; begin < cols; begin += kStretch) {
    const Index end = lesser(cols, begin + kStretch);
    for (Index q = 0; q < n_queries; q += kCrossTileRows) {
      for (Index r = 0; r < n_rows; r += kCrossTileRows) {
        const double* tile_queries[kCrossTileRows];
        const T* tile_rows[kCrossTileRows];
        for (Index i = 0; i < kCrossTileRows; ++i) {
          tile_queries[i] = queries + lesser(q + i, n_queries - 1) * cols;
          tile_rows[i] = rows + lesser(r + i, n_rows - 1) * cols;
        }
        for (int s = 0; s < kPartials; s += kDoubleLanes) {
          add_cross_terms<N>(tile_queries, tile_rows, begin + s, end, begin == 0, p,
                             &partials[0][0][0] + (q * kCrossRows + r) * kPartials + s);
        }
      }
    }
  }
  for (Index q = 0; q < n_queries; ++q) {
    for (Index r = 0; r < n_rows; ++r) sums[q * kCrossRows + r] = join_partials<N>(partials[q][r]);
  }
}

void cross_sums(const Metric& metric, const double* queries, Index n_queries, const void* rows,
                bool is_double, Index n_rows, Index cols, double* sums) {
  const auto run = [&]<class N, class T>(N, const T* typed) {
    if constexpr (N::kHasHighPowers) {
      // Their terms cost so much that a tile saves nothing.
      for (Index q = 0; q < n_queries; ++q) {
        for (Index r = 0; r < n_rows; ++r) {
          sums[q * kCrossRows + r] =
              typed_pair_sum<N>(queries + q * cols, typed + r * cols, cols, metric.p);
        }
      }
    } else {
      typed_cross_sums<N>(queries, n_queries, typed, n_rows, cols, metric.p, sums);
    }
  };
  Norms::visit(metric.norm, [&](auto norm) {
    is_double ? run(norm, static_cast<const double*>(rows))
              : run(norm, static_cast<const float*>(rows));
  });
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
