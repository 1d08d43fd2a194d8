// Products of vectors, and of matrices on the register tile, with the same bits on any number of
// threads.
#pragma once

#include <numeric>

#include "runtime/job.hpp"
#include "runtime/tuning.hpp"
#include "simd/dispatch.hpp"

namespace brisk::simd {

// The number of columns that a matrix needs for the dense kernels to read and write it.
template <class T>
Index padded(Index cols) {
  return round_up(cols, dense_kernels<T>().lanes);
}

// For two single vectors, in float64. Eight partial sums do not wait on each other, and the bits
// are the same at every level.
template <class T>
double dot(const T* a, const double* b, Index count) {
  double sums[8] = {};
  Index i = 0;
  for (; i + 8 <= count; i += 8) {
    for (int lane = 0; lane < 8; ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  for (; i < count; ++i) sums[0] += a[i] * b[i];
  return std::accumulate(sums, sums + 8, 0.0);
}

// The left side of a product; swapping the strides transposes it.
template <class T>
struct Strided {
  const T* data;
  Index row_stride;
  Index depth_stride;
};

// out = a * b, or out += a * b. The columns of `b` and `out` are padded.
template <class T>
void multiply(Strided<T> a, Matrix<const T> b, Matrix<T> out, bool accumulate = false,
              Lookahead* lookahead = nullptr) {
  const DenseKernels<T>& kernels = dense_kernels<T>();
  for (Index k = 0; k < b.rows; k += tuning::kProductDepth) {
    const Product<T> product{a.data + k * a.depth_stride,
                             a.row_stride,
                             a.depth_stride,
                             b.row(k),
                             b.cols,
                             kernels.panel_cols,
                             out.rows,
                             out.cols,
                             std::min(tuning::kProductDepth, b.rows - k),
                             lookahead};
    kernels.multiply(product, accumulate || k > 0, out.data, out.cols);
  }
}

template <class T>
void multiply(Job& job, Strided<T> a, Matrix<const T> b, Matrix<T> out) {
  const double cycles = static_cast<double>(b.rows) * b.cols / 12;
  job.for_ranges(out.rows, 36, cycles, [&](Index begin, Index end, int) {
    multiply<T>({a.data + begin * a.row_stride, a.row_stride, a.depth_stride}, b,
                {out.row(begin), end - begin, out.cols});
  });
}

}  // namespace brisk::simd
