// The direct float64 distance, which defines every answer in this folder.
#pragma once

#include <cmath>
#include <limits>
#include <string_view>

#include "runtime/job.hpp"
#include "runtime/matrix.hpp"
#include "runtime/tuning.hpp"
#include "simd/dispatch.hpp"
#include "simd/norms.hpp"

namespace brisk::distance {

using simd::kExactPanelRows;
using simd::Metric;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// The most rows that one call of ExactKernels::panel_sums takes.
constexpr Index kMostPanelRows = 64;

// Throws std::invalid_argument unless a norm of simd/norms.hpp has the name.
Metric metric_named(std::string_view name, double p = 2);

// About what one call of squared_distance() costs.
inline double pair_cycles(Index cols) { return 15 + 0.5 * cols; }

inline double squared_distance(const double* point, const RealMatrix& rows, Index row) {
  return simd::kernels().exact.pair_sum({}, point, rows.row(row), rows.is_double, rows.cols);
}

// Converts between a distance and the sum that the kernels give.
class Measure {
 public:
  // Returns function(norm), with the metric's struct from simd/norms.hpp.
  template <class Function>
  [[gnu::always_inline]] auto with_norm(Function function) const {
    return simd::Norms::visit(metric_.norm, function);
  }

  Measure(Metric metric, Index cols)
      : metric_(metric),
        cols_(static_cast<double>(cols)),
        least_sum_(with_norm([](auto norm) { return norm.kHasPowers; }) ? kLeastSum : 0) {}

  const Metric& metric() const { return metric_; }
  bool is_euclidean() const { return metric_.norm == Metric{}.norm; }

  // The distance from `point` to a row, given their sum.
  double distance(double sum, const double* point, const RealMatrix& rows, Index row) const {
    return is_in_range(sum) ? root(sum) : rescaled_distance(point, rows, row);
  }

  // Sums below this are out of range.
  double least_sum() const { return least_sum_; }

  // False for a sum of powers that overflowed, or is so small that underflow may have changed it.
  bool is_in_range(double sum) const { return sum >= least_sum_ && sum < kInfinity; }

  // One column's part of a sum.
  double term(double difference) const {
    return with_norm([&](auto norm) { return norm.term(difference, metric_.p); });
  }

  // The distance for a sum that is in range.
  double root(double sum) const {
    return with_norm([&](auto norm) { return norm.root(sum, metric_.p, cols_); });
  }

  // The distance for any other sum, from the differences in units of the largest.
  double rescaled_distance(const double* point, const RealMatrix& rows, Index row) const;

  // Every sum above this gives a distance above `distance`.
  double sum_limit(double distance) const {
    return with_norm([&](auto norm) { return norm.sum_limit(distance, metric_.p, cols_); });
  }

  // About what one pair costs in ExactKernels::cross_sums, and in a panel.
  double cross_cycles() const { return 9 + 0.7 * cycles(); }
  double cycles() const {
    return 0.5 + cols_ * with_norm([&](auto norm) { return norm.cycles_per_term(metric_.p); });
  }

 private:
  // Beside a sum this large, whatever underflowed is far below the last bit.
  static constexpr double kLeastSum = 0x1p-1000;

  Metric metric_;
  double cols_;
  double least_sum_;
};

inline double euclidean_distance(const double* point, const RealMatrix& rows, Index row) {
  return Measure({}, rows.cols).distance(squared_distance(point, rows, row), point, rows, row);
}

inline void require_finite_distance(double distance) {
  require(distance < kInfinity, "The distances overflow float64. Rescale the data.");
}

// Writes rows row_at(0 .. count) as exact panels, the last one padded with zeros.
template <class RowAt>
void pack_exact_panels(const RealMatrix& rows, Index count, RowAt row_at, double* panels) {
  const Index cols = rows.cols;
  if (count % kExactPanelRows != 0) {
    std::fill_n(panels + (count - count % kExactPanelRows) * cols, kExactPanelRows * cols, 0.0);
  }
  rows.visit([&](auto matrix) {
    for (Index i = 0; i < count; ++i) {
      const auto* row = matrix.row(row_at(i));
      double* lane = panels + (i - i % kExactPanelRows) * cols + i % kExactPanelRows;
      for (Index j = 0; j < cols; ++j) lane[j * kExactPanelRows] = row[j];
    }
  });
}

// How many rows to pack at a time, so that they stay in the first-level cache if they can.
inline Index exact_block_rows(Index cols) {
  const Index panel_bytes = kExactPanelRows * cols * Index{sizeof(double)};
  const Index panels = tuning::kFirstLevelCacheBytes * 3 / 4 / panel_bytes;
  return kExactPanelRows * std::clamp<Index>(panels, 1, kMostPanelRows / kExactPanelRows);
}

// Copies the block of rows [top, bottom) and columns [left, right) across the diagonal.
void mirror(Matrix<double> out, Index top, Index bottom, Index left, Index right);

// out[i][j] = the distance from row i of `a` to row j of `b`, or without roots its plain sum.
void pairwise_distances(Job& job, Metric metric, const RealMatrix& a, const RealMatrix& b,
                        bool takes_roots, double* out);

}  // namespace brisk::distance
