#include "linear/sparse_panels.hpp"

#include <vector>

#include "simd/dispatch.hpp"
#include "simd/tables/bayes.hpp"

namespace brisk::linear {
namespace {

using simd::kPanelStep;
using simd::kWidestPanel;

// For each entry and each vector.
constexpr double kCyclesPerProduct = 0.5;
// The results of so many rows stay in the first-level cache.
constexpr Index kRowsAtOnce = 128;

simd::SparseRun run_of(const SparseMatrix& X, Index begin, Index end) {
  return {X.starts + begin, end - begin, X.columns, X.values.data, X.values.is_double};
}

double cycles_per_row(const SparseMatrix& X, Index width) {
  return 30 + kCyclesPerProduct * width * X.entries() / std::max<Index>(X.rows, 1);
}

// The same sums as the kernel's, for so few entries that laying out panels would not pay.
template <class Out>
void project_few(Job& job, const SparseMatrix& X, Matrix<const double> directions,
                 Matrix<Out> out) {
  const auto times_panel = simd::kernels().bayes->times_panel;
  std::vector<std::int32_t> places(X.entries());
  for (Index at = 0; at < X.entries(); ++at) places[at] = static_cast<std::int32_t>(at);
  const simd::SparseRun rows{X.starts, X.rows, places.data(), X.values.data, X.values.is_double};
  const Index n_panels = ceil_div(out.cols, kPanelStep);
  job.for_each(n_panels, 10.0 * (X.entries() + X.rows) * out.cols, [&](Index task, int) {
    const Index first = task * kPanelStep, count = std::min(kPanelStep, out.cols - first);
    Buffer<double> panel(X.entries() * kPanelStep, 0), sums(X.rows * kPanelStep);
    for (Index at = 0; at < X.entries(); ++at) {
      for (Index k = 0; k < count; ++k) {
        panel[at * kPanelStep + k] = directions.row(first + k)[X.columns[at]];
      }
    }
    times_panel(rows, panel.data(), kPanelStep, sums.data());
    for (Index i = 0; i < X.rows; ++i) {
      std::copy_n(&sums[i * kPanelStep], count, out.row(i) + first);
    }
  });
}

}  // namespace

void shifted_gram_times(Job& job, const SparseMatrix& X, Matrix<const double> block, double shift,
                        Matrix<double> out) {
  const auto add_products = simd::kernels().bayes->add_gram_times_panel;
  // Each thread has panels of its own. Narrow ones keep more threads busy.
  const Index step = block.cols > (job.threads() - 1) * kWidestPanel ? kWidestPanel : kPanelStep;
  const Index run = items_per_task(cycles_per_row(X, 2 * step));
  const double cycles = cycles_per_row(X, 2 * block.cols) * X.rows + 4.0 * X.cols * block.cols;
  std::vector<Buffer<double>> scratch(job.threads());
  job.for_each(ceil_div(block.cols, step), cycles, [&](Index task, int worker) {
    const Index first = task * step, count = std::min(step, block.cols - first);
    const Index width = round_up(count, kPanelStep);
    double *panel = scratch[worker].ensure(2 * width * X.cols), *sums = panel + width * X.cols;
    for (Index j = 0; j < X.cols; ++j) {
      const double* from = block.row(j) + first;
      for (Index k = 0; k < width; ++k) panel[j * width + k] = k < count ? from[k] : 0;
      for (Index k = 0; k < width; ++k) sums[j * width + k] = -shift * panel[j * width + k];
    }
    for (Index begin = 0; begin < X.rows; begin += run) {
      job.checkpoint();
      add_products(run_of(X, begin, std::min(begin + run, X.rows)), panel, width, sums);
    }
    for (Index j = 0; j < X.cols; ++j) std::copy_n(sums + j * width, count, out.row(j) + first);
  });
}

template <class Out>
void project_by_panels(Job& job, const SparseMatrix& X, Matrix<const double> directions,
                       Matrix<Out> out) {
  if (X.entries() + X.rows < X.cols) return project_few(job, X, directions, out);
  const auto times_panel = simd::kernels().bayes->times_panel;
  const auto transpose = simd::dense_kernels<double>().transpose;
  Buffer<double> storage;
  for (Index first = 0; first < out.cols; first += kWidestPanel) {
    const Index count = std::min(kWidestPanel, out.cols - first);
    const Index width = round_up(count, kPanelStep);
    double* panel = storage.ensure(width * X.cols);
    job.for_ranges(X.cols, 1024, 2.0 * width, [&](Index begin, Index end, int) {
      double* part = panel + begin * width;
      if (count < width) std::fill_n(part, (end - begin) * width, 0);
      transpose(directions.row(first) + begin, X.cols, count, end - begin, part, width);
    });
    const double cycles = cycles_per_row(X, width);
    job.for_ranges(X.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
      alignas(64) double sums[kRowsAtOnce * kWidestPanel];
      for (; begin < end; begin += kRowsAtOnce) {
        const simd::SparseRun rows = run_of(X, begin, std::min(begin + kRowsAtOnce, end));
        times_panel(rows, panel, width, sums);
        for (Index i = 0; i < rows.rows; ++i) {
          std::copy_n(sums + i * width, count, out.row(begin + i) + first);
        }
      }
    });
  }
}

template void project_by_panels(Job&, const SparseMatrix&, Matrix<const double>, Matrix<float>);
template void project_by_panels(Job&, const SparseMatrix&, Matrix<const double>, Matrix<double>);

}  // namespace brisk::linear
