// The RBF's powers of two, in float64 and in float32.
#pragma once

#include "simd/tables/svm.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

constexpr int kWide = kLanes<double>;

// The series are 1 + r * p(r), where p meets (2^r - 1) / r at the Chebyshev nodes of [-1/2, 1/2].
// Adding the rounder leaves the nearest integer in the low bits. Powers below the least are taken
// for zero, since their products could be denormal, and slow.
template <class T>
struct PowerOfTwo;

template <>
struct PowerOfTwo<double> {
  using Bits = Vector<std::uint64_t>;
  static constexpr int kFraction = 52, kTerms = 11;
  static constexpr double kRounder = 0x1.8p52, kLeast = -900;
  static constexpr double kSeries[] = {0x1.e5e9f548e5726p-28,
                                       0x1.b6571de2f2351p-24,
                                       0x1.62bfe46117445p-20,
                                       0x1.ffcb76789860fp-17,
                                       0x1.4309130378460p-13,
                                       0x1.5d87fe908f88ap-10,
                                       0x1.3b2ab6fba385fp-7,
                                       0x1.c6b08d7044119p-5,
                                       0x1.ebfbdff82c590p-3,
                                       0x1.62e42fefa39f7p-1,
                                       1};
};

template <>
struct PowerOfTwo<float> {
  using Bits = Vector<std::uint32_t>;
  static constexpr int kFraction = 23, kTerms = 6;
  static constexpr float kRounder = 0x1.8p23f, kLeast = -60;
  static constexpr float kSeries[] = {0x1.5ec866p-10f, 0x1.3cbf60p-7f, 0x1.c6afeep-5f,
                                      0x1.ebfa4cp-3f,  0x1.62e430p-1f, 1};
};

// In place. Several vectors go in step, since each alone would wait for its own results.
template <int Count, class T>
BRISK_INLINE void raise_two_in_step(Vector<T>* x) {
  using Power = PowerOfTwo<T>;
  using Bits = typename Power::Bits;
  Vector<T> rest[Count], series[Count];
  Bits exponents[Count], are_large[Count];
  BRISK_UNROLL
  for (int v = 0; v < Count; ++v) {
    const Vector<T> rounded = x[v] + Power::kRounder;
    exponents[v] = Bits(rounded) << Power::kFraction, are_large[v] = Bits(x[v] > Power::kLeast);
    rest[v] = x[v] - (rounded - Power::kRounder), series[v] = broadcast(Power::kSeries[0]);
  }
  BRISK_UNROLL
  for (int term = 1; term < Power::kTerms; ++term) {
    BRISK_UNROLL
    for (int v = 0; v < Count; ++v) {
      series[v] = multiply_add(series[v], rest[v], broadcast(Power::kSeries[term]));
    }
  }
  BRISK_UNROLL
  for (int v = 0; v < Count; ++v) x[v] = Vector<T>((Bits(series[v]) + exponents[v]) & are_large[v]);
}

template <int Count, class T>
BRISK_INLINE void raise_two_at(const T* dots, Vector<T> row_term, const T* col_terms, double* out) {
  Vector<T> x[Count];
  BRISK_UNROLL
  for (int v = 0; v < Count; ++v) {
    x[v] = load(dots + v * kLanes<T>) + (row_term + load(col_terms + v * kLanes<T>));
  }
  raise_two_in_step<Count, T>(x);
  BRISK_UNROLL
  for (int i = 0; i < Count * kLanes<T>; i += kWide) {
    store(out + i, load_doubles(reinterpret_cast<const T*>(x) + i));
  }
}

template <class T>
void raise_two_from(const T* dots, const DotBlock& given, const double* row_terms,
                    const T* col_terms) {
  const DotBlock block = given;
  for (Index i = 0; i < block.rows; ++i, dots += block.cols) {
    double* row = block.values + i * block.cols;
    const Vector<T> term = broadcast(static_cast<T>(row_terms[i]));
    Index j = 0;
    for (; j + 4 * kLanes<T> <= block.cols; j += 4 * kLanes<T>) {
      raise_two_at<4>(dots + j, term, col_terms + j, row + j);
    }
    for (; j < block.cols; j += kLanes<T>) raise_two_at<1>(dots + j, term, col_terms + j, row + j);
  }
}

void raise_two(const DotBlock& block, const double* row_terms, const double* col_terms) {
  raise_two_from<double>(block.values, block, row_terms, col_terms);
}

// Adds `Rows` sources from `first` on to the sums of one panel, without storing their values.
template <int Rows, int Vectors>
BRISK_INLINE void add_rough_tile(const RoughSum& sum, Index first, const float* panel,
                                 const float* col_terms, double* sums) {
  constexpr int kStep = kLanes<float>;
  Floats tile[Rows][Vectors] = {};
  const Index depth = sum.depth;
  const float* source = sum.sources + first * depth;
#pragma GCC unroll 2
  for (Index k = depth; k > 0; --k, ++source, panel += kTileVectors * kStep) {
    Floats lanes[Vectors];
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) lanes[v] = load(panel + v * kStep);
    BRISK_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const Floats value = broadcast(source[i * depth]);
      BRISK_UNROLL
      for (int v = 0; v < Vectors; ++v) tile[i][v] = multiply_add(value, lanes[v], tile[i][v]);
    }
  }
  BRISK_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    Floats x[Rows], total = {};
    BRISK_UNROLL
    for (int i = 0; i < Rows; ++i) {
      x[i] = tile[i][v] + (sum.row_terms[first + i] + load(col_terms + v * kStep));
    }
    raise_two_in_step<Rows, float>(x);
    BRISK_UNROLL
    for (int i = 0; i < Rows; ++i)
      total = multiply_add(broadcast(sum.weights[first + i]), x[i], total);
    float totals[kStep];
    store(totals, total);
    BRISK_UNROLL
    for (int i = 0; i < kStep; i += kWide) {
      store(sums + v * kStep + i, load(sums + v * kStep + i) + load_doubles(totals + i));
    }
  }
}

template <int Vectors>
void add_rough_panel(const RoughSum sum, const float* panel, const float* col_terms, double* sums) {
  Index first = 0;
  for (; first + 6 <= sum.rows; first += 6)
    add_rough_tile<6, Vectors>(sum, first, panel, col_terms, sums);
  for (; first < sum.rows; ++first) add_rough_tile<1, Vectors>(sum, first, panel, col_terms, sums);
}

void add_rough_values(const RoughSum& sum, double* sums) {
  constexpr Index kPanel = kTileVectors * kLanes<float>;
  for (Index col = 0; col < sum.cols;) {
    const float* panel = sum.panels + col / kPanel * kPanel * sum.depth + col % kPanel;
    const bool is_whole = col % kPanel == 0 && col + kPanel <= sum.cols;
    (is_whole ? add_rough_panel<kTileVectors> : add_rough_panel<1>)(sum, panel, sum.col_terms + col,
                                                                    sums + col);
    col += is_whole ? kPanel : kLanes<float>;
  }
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
