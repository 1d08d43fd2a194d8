#include "distance/exact.hpp"

#include <string>
#include <vector>

#include "runtime/buffer.hpp"

namespace brisk::distance {
namespace {

using simd::kCrossRows;

// A task is a square of this side. With long rows it is smaller, so that a few hundred of them
// still give every thread work, and little is measured twice along the diagonal.
Index block_side(const RealMatrix& queries) {
  if (queries.cols < 96) return 128;
  // Each task widens its float32 queries.
  return kCrossRows * (queries.cols < 1000 ? 4 : queries.is_double ? 1 : 2);
}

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
  const Index side = block_side(a), across = ceil_div(b.rows, side);
  std::vector<Buffer<double>> query_scratch(job.threads()), panel_scratch(job.threads());
  const simd::ExactKernels& kernels = simd::kernels().exact;
  const double greatest_tiny = std::nextafter(measure.least_sum(), -1.0);
  // Packing is shared by the queries of a block, and tiles are padded on both sides.
  const auto padding = [](Index n) {
    return round_up(n, simd::kCrossTileRows) / std::max(1.0, 1.0 * n);
  };
  const bool packs = measure.cycles() + 1.3 * cols / std::clamp<Index>(a.rows, 1, side) <
                     measure.cross_cycles() * padding(a.rows) * padding(b.rows);
  // Panels flag only tiny sums. Other sums are looked at one by one, which is cheap beside them.
  const auto may_overflow = [&] {
    const double of_a = largest_value(job, a), of_b = is_symmetric ? of_a : largest_value(job, b);
    return !(measure.root(2 * cols * measure.sum_limit(of_a + of_b)) < kInfinity);
  };
  const std::uint64_t always_doubtful = !packs || may_overflow() ? ~std::uint64_t{0} : 0;

  // Writes the distances from query i to `count` rows from `first` on.
  const auto write = [&](Index i, const double* query, Index first, Index count, const double* sums,
                         std::uint64_t tiny) {
    double* row = result.row(i) + first;
    if (!takes_roots) return void(std::copy_n(sums, count, row));
    kernels.roots(metric, sums, count, cols, row);
    std::uint64_t doubtful = (tiny | always_doubtful) & (~std::uint64_t{0} >> (64 - count));
    for (; doubtful != 0; doubtful &= doubtful - 1) {
      const int j = __builtin_ctzll(doubtful);
      if (!measure.is_in_range(sums[j])) row[j] = measure.rescaled_distance(query, b, first + j);
      require_finite_distance(row[j]);
    }
  };

  const double cycles = static_cast<double>(a.rows) * b.rows * (measure.cycles() + 5);
  job.for_each(ceil_div(a.rows, side) * across, cycles, [&](Index task, int worker) {
    const Index top = task / across * side, bottom = std::min(a.rows, top + side);
    const Index left = task % across * side, right = std::min(b.rows, left + side);
    if (is_symmetric && left < top) return;
    const double* queries = static_cast<const double*>(a.row(top));
    if (!a.is_double) {
      double* widened = query_scratch[worker].ensure((bottom - top) * cols);
      for (Index i = top; i < bottom; ++i) a.copy_row(i, widened + (i - top) * cols);
      queries = widened;
    }
    const auto query = [&](Index i) { return queries + (i - top) * cols; };

    const Index step = packs ? exact_block_rows(cols) : kCrossRows;
    for (Index first = left; first < right; first += step) {
      if (cols > 1000) job.checkpoint();
      const Index count = std::min(step, right - first);
      double sums[kCrossRows * kCrossRows];
      if (packs) {
        double* panels = panel_scratch[worker].ensure(step * cols);
        pack_exact_panels(b, count, [&](Index i) { return first + i; }, panels);
        for (Index i = top; i < bottom; ++i) {
          const std::uint64_t tiny =
              kernels.panel_sums(metric, query(i), panels, ceil_div(count, kExactPanelRows), cols,
                                 greatest_tiny, sums);
          write(i, query(i), first, count, sums, tiny);
        }
        continue;
      }
      for (Index begin = top; begin < bottom; begin += kCrossRows) {
        const Index end = std::min(bottom, begin + kCrossRows);
        kernels.cross_sums(metric, query(begin), end - begin, b.row(first), b.is_double, count,
                           cols, sums);
        for (Index i = begin; i < end; ++i) {
          write(i, query(i), first, count, sums + (i - begin) * kCrossRows, 0);
        }
      }
    }
    if (is_symmetric && left > top) mirror(result, top, bottom, left, right);
  });
}

}  // namespace brisk::distance
