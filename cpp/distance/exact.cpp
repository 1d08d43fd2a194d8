#include "distance/exact.hpp"

#include <vector>

#include "runtime/buffer.hpp"

namespace brisk::distance {
namespace {

constexpr Index kBlock = 128;

// Copies the block of rows [top, bottom) and columns [left, right) across the diagonal.
void mirror(Matrix<double> out, Index top, Index bottom, Index left, Index right) {
  simd::kernels().dense64.transpose(out.row(top) + left, out.cols, bottom - top, right - left,
                                    out.row(left) + top, out.cols);
}

}  // namespace

void pairwise_distances(Job& job, Metric metric, const RealMatrix& a, const RealMatrix& b,
                        double* out) {
  require(a.cols == b.cols && a.cols > 0, "the matrices differ in their columns");
  const Measure measure(metric, a.cols);
  const Index cols = a.cols;
  const Matrix<double> result{out, a.rows, b.rows};
  const bool is_symmetric = a.data == b.data && a.rows == b.rows && a.is_double == b.is_double;
  const Index step = exact_block_rows(cols);
  const Index across = ceil_div(b.rows, kBlock);
  std::vector<Buffer<double>> scratch(job.threads());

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
        simd::kernels().exact.panel_sums(metric, queries + (i - top) * cols, panels,
                                         ceil_div(count, kExactPanelRows), cols, 0, sums);
        double* row = result.row(i) + first;
        for (Index j = 0; j < count; ++j) row[j] = measure.distance(sums[j]);
      }
    }
    if (is_symmetric && left > top) mirror(result, top, bottom, left, right);
  });
}

}  // namespace brisk::distance
