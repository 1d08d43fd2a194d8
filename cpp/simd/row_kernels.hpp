// Kernels that run along the rows of a matrix.
#pragma once

#include "simd/activations.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

// Takes the next `lines` cache lines of a lookahead, to fetch one in each turn of a loop.
class Fetcher {
 public:
  BRISK_INLINE Fetcher(Lookahead* lookahead, Index lines, const void* cached)
      : at_(static_cast<const char*>(cached)) {
    if (!lookahead || lookahead->next >= lookahead->end) return;
    at_ = lookahead->next, step_ = 64;
    lookahead->next += 64 * lines;
  }

  BRISK_INLINE void fetch() {
    __builtin_prefetch(at_, 0, 2);
    at_ += step_;
  }

 private:
  const char* at_;
  Index step_ = 0;
};

// Adds halves together, which takes log(lanes) steps.
template <class T, int Lanes = kLanes<T>>
BRISK_INLINE T folded_sum(Vector<T, Lanes> x) {
  if constexpr (Lanes == 2) {
    return x[0] + x[1];
  } else {
    Vector<T, Lanes / 2> halves[2];
    __builtin_memcpy(halves, &x, sizeof x);
    return folded_sum<T, Lanes / 2>(halves[0] + halves[1]);
  }
}

template <class T, int Rows, int Others>
[[gnu::noinline]] void dot_tile(const Dots<T>& dots, Index row, Index other, T* out, Index stride) {
  const T* a = dots.a + row * dots.a_stride;
  const T* b = dots.b + other * dots.b_stride;
  Vector<T> sums[Rows][Others] = {};
  Fetcher fetcher(dots.lookahead, (dots.depth + kLanes<T> - 1) / kLanes<T>, a);
  for (Index k = 0; k < dots.depth; k += kLanes<T>) {
    fetcher.fetch();
    Vector<T> lanes[Others];
    BRISK_UNROLL
    for (int j = 0; j < Others; ++j) lanes[j] = load(b + j * dots.b_stride + k);
    BRISK_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const Vector<T> value = load(a + i * dots.a_stride + k);
      BRISK_UNROLL
      for (int j = 0; j < Others; ++j) sums[i][j] = multiply_add(value, lanes[j], sums[i][j]);
    }
  }
  BRISK_UNROLL
  for (int i = 0; i < Rows; ++i) {
    BRISK_UNROLL
    for (int j = 0; j < Others; ++j) {
      out[(row + i) * stride + other + j] = folded_sum<T>(sums[i][j]);
    }
  }
}

template <class T, int Others>
BRISK_INLINE void dot_strip(const Dots<T>& dots, Index other, T* out, Index stride) {
  Index row = 0;
  for (; row + 5 <= dots.a_rows; row += 5) dot_tile<T, 5, Others>(dots, row, other, out, stride);
  for (; row + 2 <= dots.a_rows; row += 2) dot_tile<T, 2, Others>(dots, row, other, out, stride);
  if (row < dots.a_rows) dot_tile<T, 1, Others>(dots, row, other, out, stride);
}

template <class T>
void dot_products(const Dots<T>& dots, T* out, Index stride) {
  Index other = 0;
  for (; other + kTileVectors <= dots.b_rows; other += kTileVectors) {
    dot_strip<T, kTileVectors>(dots, other, out, stride);
  }
  for (; other < dots.b_rows; ++other) dot_strip<T, 1>(dots, other, out, stride);
}

template <class T, class Source>
BRISK_INLINE void standardize_from(const Source* __restrict row, const Shift<T>& shift, T factor,
                                   Index cols, T* __restrict out) {
  const T *high = shift.high, *low = shift.low, *scale = shift.scale;
  for (Index j = 0; j < cols; ++j) out[j] = ((row[j] - high[j]) - low[j]) * scale[j] * factor;
}

template <class T>
void standardize(const void* row, bool is_double, const Shift<T>& shift, T factor, Index cols,
                 T* out) {
  if constexpr (sizeof(T) == 8) {
    if (is_double) {
      return standardize_from(static_cast<const double*>(row), shift, factor, cols, out);
    }
  }
  standardize_from(static_cast<const float*>(row), shift, factor, cols, out);
}

template <class T>
void exponentiate(T* values, Index count) {
  for (Index i = 0; i < count; i += kLanes<T>) {
    const auto [power, excess] = exponential<T>(load(values + i));
    store(values + i, multiply_add(power, excess, power));
  }
}

template <class Source>
BRISK_INLINE void add_moments_of(const Source* __restrict row, const double* __restrict anchor,
                                 double weight, Index cols, double* __restrict sums,
                                 double* __restrict squares) {
  for (Index at = 0; at < cols * Index{sizeof(Source)}; at += 64) {
    __builtin_prefetch(reinterpret_cast<const char*>(row) + at + 4096, 0, 2);
  }
  for (Index j = 0; j < cols; ++j) {
    const double offset = row[j] - anchor[j];
    sums[j] += weight * offset;
    squares[j] += weight * offset * offset;
  }
}

void add_moments(const void* row, bool is_double, const double* anchor, double weight, Index cols,
                 double* sums, double* squares) {
  if (is_double) {
    add_moments_of(static_cast<const double*>(row), anchor, weight, cols, sums, squares);
  } else {
    add_moments_of(static_cast<const float*>(row), anchor, weight, cols, sums, squares);
  }
}

template <class T>
void take_logarithms(T* values, Index count) {
  for (Index i = 0; i < count; i += kLanes<T>) store(values + i, logarithm<T>(load(values + i)));
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
