#include "linear/sparse_panels.hpp"

#include <vector>

#include "simd/dispatch.hpp"
#include "simd/tables/bayes.hpp"

namespace brisk::linear {
namespace {

constexpr Index kPanelStep = simd::kPanelStep<double>, kWidestPanel = 2 * kPanelStep;

// For each entry and each vector.
constexpr double kCyclesPerProduct = 0.5;
// The rows of a block lie too far apart for the processor to fetch the next by itself.
constexpr Index kRowsAhead = 12;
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

void add_gram_times_panel(const simd::SparseRun& X, Index width, float* pairs) {
  simd::kernels().bayes->add_gram_times_panel32(X, width, pairs);
}

void add_gram_times_panel(const simd::SparseRun& X, Index width, double* pairs) {
  simd::kernels().bayes->add_gram_times_panel64(X, width, pairs);
}

template <class T>
[[gnu::always_inline]] inline void prefetch_ahead(Matrix<T> block, Index row, Index first,
                                                  Index count) {
  const T* ahead = block.row(std::min(row + kRowsAhead, block.rows - 1)) + first;
  for (const Index at : {Index{0}, count / 2, count - 1}) __builtin_prefetch(ahead + at);
}

}  // namespace

template <class T>
void shifted_gram_times(Job& job, const SparseMatrix& X, Matrix<const T> block, T shift,
                        Matrix<T> out) {
  constexpr Index kStep = simd::kPanelStep<T>;
  // Each thread has panels of its own. The last ones are narrow if that evens out the work.
  const Index n_steps = ceil_div(block.cols, kStep);
  const Index n_panels = std::min(n_steps, round_up(ceil_div(n_steps, 2), job.threads()));
  const Index n_wide = n_steps - n_panels;
  const Index run = items_per_task(cycles_per_row(X, 2 * kWidestPanel));
  const double cycles = cycles_per_row(X, 2 * block.cols) * X.rows + 4.0 * X.cols * block.cols;
  std::vector<Buffer<T>> scratch(job.threads());
  job.for_each(n_panels, cycles, [&](Index task, int worker) {
    const Index first = (task + std::min(task, n_wide)) * kStep;
    const Index width = task < n_wide ? 2 * kStep : kStep;
    const Index count = std::min(width, block.cols - first);
    const Matrix<T> pairs{scratch[worker].ensure(2 * width * X.cols), X.cols, 2 * width};
    for (Index j = 0; j < X.cols; ++j) {
      prefetch_ahead(block, j, first, count);
      T* own = pairs.row(j);
      std::fill(std::copy_n(block.row(j) + first, count, own), own + width, 0);
      for (Index k = 0; k < width; ++k) own[width + k] = -shift * own[k];
    }
    for (Index begin = 0; begin < X.rows; begin += run) {
      job.checkpoint();
      add_gram_times_panel(run_of(X, begin, std::min(begin + run, X.rows)), width, pairs.data);
    }
    for (Index j = 0; j < X.cols; ++j) {
      prefetch_ahead(out, j, first, count);
      std::copy_n(pairs.row(j) + width, count, out.row(j) + first);
    }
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

template void shifted_gram_times(Job&, const SparseMatrix&, Matrix<const float>, float,
                                 Matrix<float>);
template void shifted_gram_times(Job&, const SparseMatrix&, Matrix<const double>, double,
                                 Matrix<double>);
template void project_by_panels(Job&, const SparseMatrix&, Matrix<const double>, Matrix<float>);
template void project_by_panels(Job&, const SparseMatrix&, Matrix<const double>, Matrix<double>);

}  // namespace brisk::linear
