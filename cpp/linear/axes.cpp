#include "linear/axes.hpp"

#include <cmath>

#include "linear/design.hpp"
#include "runtime/random.hpp"

namespace brisk::linear {
namespace {

// So many rows are still in the cache for a second pass, and fill whole tiles. Orders sums.
constexpr Index kRowsAtOnce = 10;

// The kernels take whole vectors of columns, and plain loops the rest.
Index whole_columns(Index cols) { return cols - cols % simd::dense_kernels<double>().lanes; }

// out = X[begin : end] block'
void dot_rows(Matrix<const double> X, Index begin, Index end, Matrix<const double> block,
              double* out) {
  const Index whole = whole_columns(X.cols);
  const auto start_of = [&](Index row) {
    return reinterpret_cast<const char*>(X.row(std::min(row, X.rows)));
  };
  simd::Lookahead next{start_of(end), start_of(end + kRowsAtOnce)};
  simd::dense_kernels<double>().dots(
      {X.row(begin), X.cols, end - begin, block.data, X.cols, block.rows, whole, &next}, out,
      block.rows);
  for (Index j = whole; j < X.cols; ++j) {
    for (Index i = begin; i < end; ++i) {
      for (Index k = 0; k < block.rows; ++k)
        out[(i - begin) * block.rows + k] += X.row(i)[j] * block.row(k)[j];
    }
  }
}

}  // namespace

void times_transpose(Job& job, Matrix<const double> block, Matrix<const double> X,
                     Matrix<double> out) {
  job.for_ranges(X.rows, 5 * kRowsAtOnce, X.cols * (1 + block.rows / 4.0),
                 [&](Index first, Index last, int) {
                   Buffer<double> dots(kRowsAtOnce * block.rows);
                   for (Index begin = first; begin < last; begin += kRowsAtOnce) {
                     const Index end = std::min(begin + kRowsAtOnce, last);
                     dot_rows(X, begin, end, block, dots.data());
                     for (Index i = begin; i < end; ++i) {
                       for (Index k = 0; k < block.rows; ++k)
                         out.row(k)[i] = dots[(i - begin) * block.rows + k];
                     }
                   }
                 });
}

void times_gram(Job& job, Matrix<const double> block, Matrix<const double> X, Matrix<double> out) {
  const auto& kernels = simd::dense_kernels<double>();
  const Index width = block.rows, whole = whole_columns(X.cols);
  const Parts parts(X.rows, X.cols * (1 + width / 4.0), width * X.cols);
  add_up(job, parts, out, [&](Index part, Matrix<double> sums) {
    Buffer<double> dots(kRowsAtOnce * width);
    for (Index begin = parts.begin(part); begin < parts.end(part); begin += kRowsAtOnce) {
      job.checkpoint();
      const Index count = std::min(kRowsAtOnce, parts.end(part) - begin);
      dot_rows(X, begin, begin + count, block, dots.data());
      kernels.multiply(
          {dots.data(), 1, width, X.row(begin), X.cols, kernels.panel_cols, width, whole, count},
          true, sums.data, X.cols);
      for (Index j = whole; j < X.cols; ++j) {
        for (Index i = 0; i < count; ++i) {
          for (Index k = 0; k < width; ++k)
            sums.row(k)[j] += dots[i * width + k] * X.row(begin + i)[j];
        }
      }
    }
    return 0.0;
  });
}

void fill_uniformly(Job& job, std::uint64_t seed, Matrix<float> out) {
  const double cycles = 20 + 4.0 * out.cols;
  job.for_ranges(out.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      Random random(seed, i);
      for (Index j = 0; j < out.cols; ++j)
        out.row(i)[j] = static_cast<float>(random.uniform() - 0.5);
    }
  });
}

void make_leaders_positive(Job& job, Matrix<double> axes) {
  // Rounding must not decide between entries of equal size.
  constexpr double kTie = 1 - 1e-9;
  const double cycles = 20.0 + axes.cols;
  job.for_ranges(axes.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      double *first = axes.row(i), *last = axes.row(i + 1);
      const double least = kTie * simd::kernels().largest_magnitude(first, true, axes.cols);
      const double* leader =
          std::find_if(first, last, [=](double value) { return std::abs(value) >= least; });
      if (leader != last && *leader < 0) std::transform(first, last, first, std::negate{});
    }
  });
}

}  // namespace brisk::linear
