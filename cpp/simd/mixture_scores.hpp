// The E step. Lanes are rows, and a mean is subtracted before anything is multiplied, so that
// neither an offset nor the distance between components cancels.
#pragma once

#include "simd/activations.hpp"
#include "simd/tables/mixture.hpp"

#define BRISK_INLINE_LAMBDA __attribute__((always_inline))

namespace brisk::simd::BRISK_LEVEL {
namespace {

constexpr int kRowLanes = kLanes<double>;
// With a panel of four columns, the sums and their operands just fill sixteen registers.
constexpr int kStripVectors = 3;
constexpr int kStripRows = kStripVectors * kRowLanes;
constexpr int kPanel = kFactorPanelCols;
static_assert(kMixtureBlockRows % kStripRows == 0);

template <int N>
struct Constant {
  static constexpr int value = N;
};

// Calls body(Constant<width>) with the width of the first panel.
template <class Body>
BRISK_INLINE void with_first_width(Index cols, Body body) {
  switch (cols % kPanel) {
    case 1:
      return body(Constant<1>{});
    case 2:
      return body(Constant<2>{});
    case 3:
      return body(Constant<3>{});
    default:
      return body(Constant<kPanel>{});
  }
}

// Columns [left, left + Width) of (mean - strip) * factor. Moves `factor` on to the next panel.
template <int Width>
BRISK_INLINE void whitened_panel(const double* strip, const double* mean, const double*& factor,
                                 Index left, Doubles (&out)[Width][kStripVectors]) {
  const auto add_column = [&](Index j, int first) BRISK_INLINE_LAMBDA {
    Doubles offsets[kStripVectors];
    BRISK_UNROLL
    for (int v = 0; v < kStripVectors; ++v) {
      offsets[v] = mean[j] - load(strip + j * kStripRows + v * kRowLanes);
    }
    BRISK_UNROLL
    for (int m = 0; m < Width; ++m) {
      if (m < first) continue;
      const Doubles entry = broadcast(*factor++);
      BRISK_UNROLL
      for (int v = 0; v < kStripVectors; ++v)
        out[m][v] = multiply_add(offsets[v], entry, out[m][v]);
    }
  };
  for (Index j = 0; j < left; ++j) add_column(j, 0);
  BRISK_UNROLL
  for (int m = 0; m < Width; ++m) add_column(left + m, m);
}

// Calls take(strip, column, vector, values) for the whitened values of some columns.
template <class Take>
BRISK_INLINE void for_whitened(Strips rows, const double* mean, const double* factor,
                               FactorColumns columns, Take take) {
  with_first_width(rows.cols, [&]<int First>(Constant<First>) BRISK_INLINE_LAMBDA {
    for (Index s = 0; s < rows.count; ++s) {
      const double* next = factor + columns.left * (columns.left + 1) / 2;
      const auto panel = [&]<int Width>(Constant<Width>, Index left) BRISK_INLINE_LAMBDA {
        Doubles values[Width][kStripVectors] = {};
        whitened_panel(rows.values + s * rows.cols * kStripRows, mean, next, left, values);
        BRISK_UNROLL
        for (int v = 0; v < kStripVectors; ++v) {
          BRISK_UNROLL
          for (int m = 0; m < Width; ++m) take(s, left + m, v, values[m][v]);
        }
        // A panel needs every register, so what `take` wrote must not be kept in one.
        asm volatile("" ::: "memory");
      };
      Index left = columns.left;
      if (left == 0) panel(Constant<First>{}, 0), left = First;
      for (; left < columns.right; left += kPanel) panel(Constant<kPanel>{}, left);
    }
  });
}

// A sum that overflowed, perhaps into NaN, counts as a number of which dozens can still be added.
BRISK_INLINE Doubles score_of(Doubles squares, Doubles base) {
  return base - 0.5 * lesser(squares, broadcast(0x1p1018));
}

[[gnu::noinline]] void add_whitened_squares(const Strips& rows, const double* mean,
                                            const double* factor, FactorColumns columns,
                                            Doubles* squares) {
  for_whitened(rows, mean, factor, columns, [=](Index s, Index, int v, Doubles y) {
    squares[s * kStripVectors + v] = multiply_add(y, y, squares[s * kStripVectors + v]);
  });
}

void full_scores(const Strips& rows, const double* mean, const double* factor,
                 FactorColumns columns, double base, double* out) {
  Doubles squares[kMixtureBlockRows / kRowLanes] = {};
  add_whitened_squares(rows, mean, factor, columns, squares);
  for (Index v = 0, end = rows.count * kStripVectors; v < end; ++v, out += kRowLanes) {
    store(out, score_of(squares[v], columns.left == 0 ? broadcast(base) : load(out)));
  }
}

void whiten(const Strips& rows, const double* mean, const double* factor, double* out) {
  const Index cols = rows.cols;
  for_whitened(rows, mean, factor, {0, cols}, [=](Index s, Index j, int v, Doubles y) {
    store(out + (s * cols + j) * kStripRows + v * kRowLanes, y);
  });
}

template <bool IsScaled>
void scores_by_column(const Strips& rows, const double* mean, const double* factor, double base,
                      double* out) {
  const Index cols = rows.cols, count = rows.count;
  const double* strip = rows.values;
  for (Index s = 0; s < count; ++s, strip += cols * kStripRows, out += kStripRows) {
    Doubles even[kStripVectors] = {}, odd[kStripVectors] = {};
    const auto add_column = [&](Index j, Doubles* squares) BRISK_INLINE_LAMBDA {
      BRISK_UNROLL
      for (int v = 0; v < kStripVectors; ++v) {
        Doubles y = mean[j] - load(strip + j * kStripRows + v * kRowLanes);
        if constexpr (IsScaled) y *= factor[j];
        squares[v] = multiply_add(y, y, squares[v]);
      }
    };
    Index j = 0;
    for (; j + 2 <= cols; j += 2) add_column(j, even), add_column(j + 1, odd);
    if (j < cols) add_column(j, even);
    BRISK_UNROLL
    for (int v = 0; v < kStripVectors; ++v) {
      store(out + v * kRowLanes, score_of(even[v] + odd[v], broadcast(base)));
    }
  }
}

void diagonal_scores(const Strips& rows, const double* mean, const double* factor, double base,
                     double* out) {
  (factor ? scores_by_column<true> : scores_by_column<false>)(rows, mean, factor, base, out);
}

void exponentiate(double* scores, Index components, Index strips, double* log_densities,
                  double* scales) {
  // The square of its exponential is still a normal number.
  const Doubles lowest = broadcast(-350.0);
  for (Index at = 0; at < strips * kStripRows; at += kStripRows) {
    Doubles highest[kStripVectors], total[kStripVectors] = {};
    BRISK_UNROLL
    for (int v = 0; v < kStripVectors; ++v) highest[v] = load(scores + at + v * kRowLanes);
    for (Index c = 1; c < components; ++c) {
      BRISK_UNROLL
      for (int v = 0; v < kStripVectors; ++v) {
        highest[v] = greater(highest[v], load(scores + c * kMixtureBlockRows + at + v * kRowLanes));
      }
    }
    for (Index c = 0; c < components; ++c) {
      BRISK_UNROLL
      for (int v = 0; v < kStripVectors; ++v) {
        double* place = scores + c * kMixtureBlockRows + at + v * kRowLanes;
        const auto [power, excess] =
            exponential<double>(greater(0.5 * (load(place) - highest[v]), lowest));
        const Doubles root = multiply_add(power, excess, power);
        total[v] = multiply_add(root, root, total[v]);
        store(place, root);
      }
    }
    BRISK_UNROLL
    for (int v = 0; v < kStripVectors; ++v) {
      store(log_densities + at + v * kRowLanes, highest[v] + logarithm<double>(total[v]));
      store(scales + at + v * kRowLanes, 1 / square_root(total[v]));
    }
  }
}

Membership settle(double* roots, const double* scales, double least, Index strips) {
  Doubles totals[kStripVectors] = {};
  Longs count = {};
  for (Index at = 0; at < strips * kStripRows; at += kStripRows) {
    BRISK_UNROLL
    for (int v = 0; v < kStripVectors; ++v) {
      const Doubles scaled = load(roots + at + v * kRowLanes) * load(scales + at + v * kRowLanes);
      const Longs counts = scaled >= least;
      const Doubles root = Doubles(Longs(scaled) & counts);
      totals[v] = multiply_add(root, root, totals[v]);
      count -= counts;
      store(roots + at + v * kRowLanes, root);
    }
  }
  return {lane_sum(totals[0] + totals[1] + totals[2]), lane_sum(count)};
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
