// Passes over Z = (X - centre) * scale. Z is formed a block of rows at a time and never stored, so
// an offset in the data costs neither memory nor digits.
#pragma once

#include <numeric>
#include <vector>

#include "runtime/buffer.hpp"
#include "runtime/job.hpp"
#include "runtime/tuning.hpp"
#include "simd/product.hpp"
#include "simd/tables/linear.hpp"

namespace brisk::linear {

struct Design {
  RealMatrix X;
  const double* centre;
  const double* scale;
  const double* weights;  // of rows, or null
  bool is_single;         // products may be taken in float32

  double weight(Index row) const { return weights ? weights[row] : 1; }

  // Calls visitor(T{}) with the type that products are taken in.
  template <class Visitor>
  decltype(auto) with_precision(Visitor&& visitor) const {
    return fits_float() ? visitor(float{}) : visitor(double{});
  }

 private:
  bool fits_float() const;
};

// Consecutive runs of rows, each with sums of its own, which are added in order. Their number
// follows from the shape of the work alone, so results do not depend on the thread count.
struct Parts {
  Parts(Index rows, double cycles_per_row, Index sums_per_part);

  Index begin(Index part) const { return rows * part / count; }
  Index end(Index part) const { return begin(part + 1); }

  Index rows, count;
  double cycles;
};

// Runs add_part(part, sums), which returns one more sum, and adds the parts up in order.
template <class AddPart>
double add_up(Job& job, const Parts& parts, Matrix<double> out, AddPart add_part) {
  const Index size = out.rows * out.cols;
  std::vector<Buffer<double>> sums(parts.count - 1);
  std::vector<double> totals(parts.count);
  job.for_each(parts.count, parts.cycles, [&](Index part, int) {
    double* own = part ? sums[part - 1].ensure(size) : out.data;
    std::fill_n(own, size, 0);
    totals[part] = add_part(part, Matrix<double>{own, out.rows, out.cols});
  });
  job.for_ranges(size, 1024, parts.count - 1, [&](Index begin, Index end, int) {
    for (const Buffer<double>& sum : sums) {
      for (Index at = begin; at < end; ++at) out.data[at] += sum[at];
    }
  });
  return std::accumulate(totals.begin(), totals.end(), 0.0);
}

template <class T>
const simd::BlockKernels<T>& block_kernels() {
  if constexpr (sizeof(T) == 4) {
    return simd::kernels().linear->blocks32;
  } else {
    return simd::kernels().linear->blocks64;
  }
}

// Forms blocks of Z.
template <class T>
class Standardizer {
 public:
  explicit Standardizer(const Design& design)
      : X_(design.X),
        high_(design.centre, design.centre + X_.cols),
        low_(X_.cols),
        scale_(design.scale, design.scale + X_.cols) {
    for (Index j = 0; j < X_.cols; ++j) low_[j] = static_cast<T>(design.centre[j] - high_[j]);
  }

  // out = factor * Z[row, col : col + count]
  void write(Index row, Index col, Index count, T factor, T* out) const {
    const char* from = static_cast<const char*>(X_.row(row)) + col * (X_.is_double ? 8 : 4);
    kernels_.standardize(from, X_.is_double, {&high_[col], &low_[col], &scale_[col]}, factor, count,
                         out);
  }

  simd::Lookahead lookahead(Index first, Index count) const {
    const auto at = [&](Index row) {
      return static_cast<const char*>(X_.row(std::min(row, X_.rows)));
    };
    return {at(first), at(first + count)};
  }

  // Writes `count` columns from `col` on, and leaves the rest of each row of `out` as it is.
  void write_block(Index first, Index col, Index count, Matrix<T> out) const {
    const char* from = static_cast<const char*>(X_.row(first)) + col * (X_.is_double ? 8 : 4);
    block_kernels<T>().standardize({from, X_.is_double, X_.cols, out.rows, count},
                                   {&high_[col], &low_[col], &scale_[col]}, out.data, out.cols);
  }

  void write_rows(Index first, Matrix<T> out) const { write_block(first, 0, X_.cols, out); }

 private:
  const simd::DenseKernels<T>& kernels_ = simd::dense_kernels<T>();
  RealMatrix X_;
  std::vector<T> high_, low_, scale_;
};

// The rows of a block that stays in the second-level cache.
inline Index rows_per_block(Index row_bytes) {
  return std::clamp<Index>(tuning::cache_percent(24) / row_bytes / 16 * 16, 16, 256);
}

// A copy in type T whose rows are filled up with zeros to whole vectors.
template <class T>
Buffer<T> padded_copy(Matrix<const double> matrix) {
  const Index stride = simd::padded<T>(matrix.cols);
  Buffer<T> copy(matrix.rows * stride, 0);
  for (Index i = 0; i < matrix.rows; ++i)
    std::copy_n(matrix.row(i), matrix.cols, &copy[i * stride]);
  return copy;
}

// Weighted means and variances of the columns. A constant column has a variance of exactly 0.
void column_moments(Job& job, RealMatrix X, const double* weights, double* means,
                    double* variances);

// out = Z' diag(weights) Z
void gram(Job& job, const Design& design, Matrix<double> out);

// out = Y Y' in float64, for Y = diag(weights)^(1/2) Z, of which it makes a copy.
void row_products(Job& job, const Design& design, Matrix<double> out);

// out = Z directions'
template <class Out>
void project(Job& job, const Design& design, Matrix<const double> directions, Matrix<Out> out);

// out = factors' diag(weights) Z
void combine_rows(Job& job, const Design& design, Matrix<const double> factors, Matrix<double> out);

}  // namespace brisk::linear
