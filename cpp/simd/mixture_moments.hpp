// The M step: weighted moments of a block of rows about a component's anchor. Lanes are rows.
#pragma once

#include "simd/mixture_scores.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

// out[i] += the sum of the lanes of totals[i].
template <int Count>
BRISK_INLINE void add_lane_sums(const Doubles* totals, double* out) {
#if defined(BRISK_AVX2)
  if constexpr (Count == 4) {
    const auto pairs = [](Doubles a, Doubles b) {
      return __builtin_shufflevector(a, b, 0, 4, 2, 6) + __builtin_shufflevector(a, b, 1, 5, 3, 7);
    };
    const Doubles ab = pairs(totals[0], totals[1]), cd = pairs(totals[2], totals[3]);
    const Doubles sums =
        __builtin_shufflevector(ab, cd, 0, 1, 6, 7) + __builtin_shufflevector(ab, cd, 2, 3, 4, 5);
    return store(out, load(out) + sums);
  }
#endif
  BRISK_UNROLL
  for (int i = 0; i < Count; ++i) out[i] += lane_sum(totals[i]);
}

template <class Body>
BRISK_INLINE void for_panels(Index cols, Body body) {
  with_first_width(cols, [&]<int First>(Constant<First> first) BRISK_INLINE_LAMBDA {
    body(first, 0);
    for (Index left = First; left < cols; left += kPanel) body(Constant<kPanel>{}, left);
  });
}

// Calls take(row, m, root, root * (value - anchor)) for the vectors of columns left + m.
template <int Width, class Take>
BRISK_INLINE void for_weighted(Strips rows, Shares shares, Index left, Take take) {
  Doubles anchor[Width];
  BRISK_UNROLL
  for (int m = 0; m < Width; ++m) anchor[m] = broadcast(shares.anchor[left + m]);
  for (Index s = 0; s < rows.count; ++s) {
    const double* panel = rows.values + (s * rows.cols + left) * kStripRows;
    BRISK_UNROLL
    for (int at = 0; at < kStripRows; at += kRowLanes) {
      const Doubles root = load(shares.roots + s * kStripRows + at);
      BRISK_UNROLL
      for (int m = 0; m < Width; ++m) {
        take(s * kStripRows + at, m, root, root * (load(panel + m * kStripRows + at) - anchor[m]));
      }
    }
  }
}

template <bool HasSquares>
void add_column_powers(const Strips& rows, const Shares& shares, double* sums, double* squares) {
  for_panels(rows.cols, [&]<int Width>(Constant<Width>, Index left) {
    Doubles firsts[Width] = {}, seconds[Width] = {};
    for_weighted<Width>(rows, shares, left, [&](Index, int m, Doubles root, Doubles z) {
      firsts[m] = multiply_add(root, z, firsts[m]);
      if constexpr (HasSquares) seconds[m] = multiply_add(z, z, seconds[m]);
    });
    add_lane_sums<Width>(firsts, sums + left);
    if constexpr (HasSquares) add_lane_sums<Width>(seconds, squares + left);
  });
}

void add_powers(const Strips& rows, const Shares& shares, double* sums, double* squares) {
  (squares ? add_column_powers<true> : add_column_powers<false>)(rows, shares, sums, squares);
}

// The products of `Width` weighted columns with each other.
template <int Width>
BRISK_INLINE void add_triangle(const double* columns, Index rows, double* out, Index stride) {
  Doubles totals[Width][Width] = {};
  for (Index at = 0; at < rows; at += kRowLanes) {
    Doubles z[Width];
    BRISK_UNROLL
    for (int m = 0; m < Width; ++m) z[m] = load(columns + m * kMixtureBlockRows + at);
    BRISK_UNROLL
    for (int i = 0; i < Width; ++i) {
      BRISK_UNROLL
      for (int m = i; m < Width; ++m) totals[i][m] = multiply_add(z[i], z[m], totals[i][m]);
    }
  }
  BRISK_UNROLL
  for (int i = 0; i < Width; ++i) add_lane_sums<Width>(totals[i], out + i * stride);
}

// The products of `Height` weighted columns with those of a panel.
template <int Height>
BRISK_INLINE void add_rectangle(const double* columns, const double* panel, Index rows, double* out,
                                Index stride) {
  Doubles totals[Height][kPanel] = {};
  for (Index at = 0; at < rows; at += kRowLanes) {
    Doubles z[Height];
    BRISK_UNROLL
    for (int i = 0; i < Height; ++i) {
      z[i] = load(columns + i * kMixtureBlockRows + at);
      BRISK_KEEP_IN_REGISTER(z[i]);
    }
    BRISK_UNROLL
    for (int m = 0; m < kPanel; ++m) {
      Doubles other = load(panel + m * kMixtureBlockRows + at);
      BRISK_KEEP_IN_REGISTER(other);
      BRISK_UNROLL
      for (int i = 0; i < Height; ++i) totals[i][m] = multiply_add(z[i], other, totals[i][m]);
    }
  }
  BRISK_UNROLL
  for (int i = 0; i < Height; ++i) add_lane_sums<kPanel>(totals[i], out + i * stride);
}

void add_products(const Strips& rows, const Shares& shares, double* scratch, double* sums,
                  double* products, Index stride) {
  const Index length = rows.count * kStripRows;
  for_panels(rows.cols, [&]<int Width>(Constant<Width>, Index left) {
    double* panel = scratch + left * kMixtureBlockRows;
    Doubles firsts[Width] = {};
    for_weighted<Width>(rows, shares, left, [&](Index at, int m, Doubles root, Doubles z) {
      firsts[m] = multiply_add(root, z, firsts[m]);
      store(panel + m * kMixtureBlockRows + at, z);
    });
    add_lane_sums<Width>(firsts, sums + left);
    add_triangle<Width>(panel, length, products + left * stride + left, stride);
    for (Index top = 0; top < left;) {
      const double* columns = scratch + top * kMixtureBlockRows;
      double* out = products + top * stride + left;
      // A tile of one column waits for its own sums, so four are taken as two and two.
      const Index rest = left - top, height = rest == 4 ? 2 : rest < 3 ? rest : 3;
      if (height == 3) add_rectangle<3>(columns, panel, length, out, stride);
      if (height == 2) add_rectangle<2>(columns, panel, length, out, stride);
      if (height == 1) add_rectangle<1>(columns, panel, length, out, stride);
      top += height;
    }
  });
}

void weigh_row(const double* row, const double* anchor, double root, Index cols, double* out,
               double* sums) {
  Index j = 0;
  for (; j + kRowLanes <= cols; j += kRowLanes) {
    const Doubles z = root * (load(row + j) - load(anchor + j));
    store(out + j, z);
    store(sums + j, multiply_add(broadcast(root), z, load(sums + j)));
  }
  for (; j < cols; ++j) {
    out[j] = root * (row[j] - anchor[j]);
    sums[j] += root * out[j];
  }
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
