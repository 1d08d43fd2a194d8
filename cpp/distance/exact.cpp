#include "distance/exact.hpp"

#include <string>
#include <vector>

#include "runtime/buffer.hpp"

namespace brisk::distance {
namespace {

constexpr Index kBlock = 128;

double largest_value(Job& job, const RealMatrix& rows) {
  const Index step = items_per_task(rows.cols);
  std::vector<double> largest(ceil_div(rows.rows, step) + 1, 0.0);
  job.for_ranges(rows.rows, step, rows.cols, [&](Index begin, Index end, int) {
    largest[begin / step] = simd::kernels().largest_magnitude(rows.row(begin), rows.is_double,
                                                              (end - begin) * rows.cols);
  });
  return *std::max_element(largest.begin(), largest.end());
}

}  // namespace

void mirror(Matrix<double> out, Index top, Index bottom, Index left, Index right) {
  simd::kernels().dense64.transpose(out.row(top) + left, out.cols, bottom - top, right - left,
                                    out.row(left) + top, out.cols);
}

Metric metric_named(std::string_view name, double p) {
  for (int place = 0; place < simd::Norms::kCount; ++place) {
    if (simd::Norms::visit(place, [=](auto norm) { return name == norm.kName; })) return {place, p};
  }
  throw std::invalid_argument("unknown metric: " + std::string(name));
}

double Measure::rescaled_distance(const double* point, const RealMatrix& rows, Index row) const {
  // A sum without powers overflows only if the distance does.
  if (least_sum_ == 0) return kInfinity;
  static const Metric chebyshev = metric_named(simd::Chebyshev::kName);
  const double largest =
      simd::kernels().exact.pair_sum(chebyshev, point, rows.row(row), rows.is_double, rows.cols);
  if (largest == 0 || largest == kInfinity) return largest;
  const double unit = with_norm([=](auto norm) { return norm.unit(largest); });
  double sums[8] = {};
  for (Index j = 0; j < rows.cols; ++j) sums[j % 8] += term((point[j] - rows.at(row, j)) / unit);
  return unit * root(((sums[0] + sums[1]) + (sums[2] + sums[3])) +
                     ((sums[4] + sums[5]) + (sums[6] + sums[7])));
}

void pairwise_distances(Job& job, Metric metric, const RealMatrix& a, const RealMatrix& b,
                        bool takes_roots, double* out) {
  require(a.cols == b.cols && a.cols > 0, "the matrices differ in their columns");
  const Measure measure(metric, a.cols);
  const Index cols = a.cols;
  const Matrix<double> result{out, a.rows, b.rows};
  const bool is_symmetric = a.data == b.data && a.rows == b.rows && a.is_double == b.is_double;
  const Index step = exact_block_rows(cols);
  const Index across = ceil_div(b.rows, kBlock);
  std::vector<Buffer<double>> scratch(job.threads());
  const double greatest_tiny = std::nextafter(measure.least_sum(), -1.0);
  const double greatest_sum =
      2 * cols * measure.sum_limit(largest_value(job, a) + largest_value(job, b));
  const std::uint64_t may_overflow = measure.root(greatest_sum) < kInfinity ? 0 : ~std::uint64_t{0};

  const double cycles = static_cast<double>(a.rows) * b.rows * (measure.cycles() + 5);
  job.for_each(ceil_div(a.rows, kBlock) * across, cycles, [&](Index task, int worker) {
    const Index top = task / across * kBlock, bottom = std::min(a.rows, top + kBlock);
    const Index left = task % across * kBlock, right = std::min(b.rows, left + kBlock);
    if (is_symmetric && left < top) return;
    double* panels = scratch[worker].ensure((step + bottom - top) * cols);
    double* queries = panels + step * cols;
    for (Index i = top; i < bottom; ++i) a.copy_row(i, queries + (i - top) * cols);

    for (Index first = left; first < right; first += step) {
      if (cols > 1000) job.checkpoint();
      const Index count = std::min(step, right - first);
      pack_exact_panels(b, count, [&](Index i) { return first + i; }, panels);
      for (Index i = top; i < bottom; ++i) {
        double sums[kMostPanelRows];
        const double* query = queries + (i - top) * cols;
        const std::uint64_t tiny = simd::kernels().exact.panel_sums(
            metric, query, panels, ceil_div(count, kExactPanelRows), cols, greatest_tiny, sums);
        double* row = result.row(i) + first;
        if (!takes_roots) {
          std::copy_n(sums, count, row);
          continue;
        }
        simd::kernels().exact.roots(metric, sums, count, cols, row);
        std::uint64_t doubtful = (tiny | may_overflow) & (~std::uint64_t{0} >> (64 - count));
        for (; doubtful != 0; doubtful &= doubtful - 1) {
          const int j = __builtin_ctzll(doubtful);
          row[j] = measure.distance(sums[j], query, b, first + j);
          require_finite_distance(row[j]);
        }
      }
    }
    if (is_symmetric && left > top) mirror(result, top, bottom, left, right);
  });
}

}  // namespace brisk::distance
