#include "linear/left_out.hpp"

#include "linear/blocks.hpp"

namespace brisk::linear {

void left_out_errors(Job& job, const Design& design, const RidgePath& path, Matrix<double> errors) {
  // Whole vectors at every level, and no power of two.
  constexpr Index kRows = 48;
  const Index cols = design.X.cols, n_axes = path.directions.rows, n_targets = path.targets.cols;
  const Index n_fits = path.solutions.rows, n_penalties = path.leverages.rows - 1;
  const Index n_lines = cols + n_axes + n_fits + n_penalties + 1;
  const double cycles = n_lines * (2 + n_axes / 8.0);
  const Index step = kRows * ceil_div(items_per_task(cycles), kRows);
  const Standardizer<double> standardizer(design);
  std::vector<Buffer<double>> scratch(job.threads());
  job.for_ranges(errors.rows, step, cycles, [&](Index first, Index end, int worker) {
    if (scratch[worker].size() == 0) scratch[worker] = Buffer<double>((n_lines + cols) * kRows, 0);
    // Each has a line of rows for each column, axis or fit.
    const Matrix<double> Z{scratch[worker].data(), cols, kRows}, white{Z.row(cols), n_axes, kRows};
    const Matrix<double> fitted{white.row(n_axes), n_fits, kRows};
    const Matrix<double> leverages{fitted.row(n_fits), n_penalties + 1, kRows};
    const auto multiply = [](Matrix<const double> left, Matrix<double> right, Matrix<double> out,
                             simd::Lookahead* next) {
      simd::multiply<double>({left.data, left.cols, 1}, {right.data, right.rows, right.cols}, out,
                             false, next);
    };
    for (Index row = first; row < end; row += kRows, job.checkpoint()) {
      const Matrix<double> block{Z.row(n_lines), std::min(kRows, end - row), cols};
      standardizer.write_rows(row, block);
      simd::dense_kernels<double>().transpose(block.data, cols, block.rows, cols, Z.data, kRows);
      simd::Lookahead next = standardizer.lookahead(row + kRows, kRows);
      multiply(path.directions, Z, white, &next);
      multiply(path.solutions, white, fitted, nullptr);
      for (Index at = 0; at < n_axes * kRows; ++at) white.data[at] *= white.data[at];
      multiply(path.leverages, white, leverages, nullptr);
      for (Index i = 0; i < block.rows; ++i) {
        const double share = design.weight(row + i);
        const double slack = 1 - share * (path.has_intercept + leverages.data[i]);
        // Least squares passes through a row that has a direction to itself.
        const bool is_free = slack > path.least_slack;
        for (Index target = 0, at = 0; target < n_targets; ++target) {
          const double residual = path.targets.row(row + i)[target] - fitted.row(target)[i];
          for (Index k = 1; k <= n_penalties; ++k, ++at) {
            errors.row(row + i)[at] = (fitted.row(n_targets + at)[i] + residual * is_free) /
                                      (slack * is_free + share * leverages.row(k)[i]);
          }
        }
      }
    }
  });
}

}  // namespace brisk::linear
