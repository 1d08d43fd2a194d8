#include "linear/sparse.hpp"

#include <numeric>

namespace brisk::linear {

void SparseDesign::check(Index n_values) const {
  require(starts[0] == 0 && starts[rows] <= n_values && std::is_sorted(starts, starts + rows + 1),
          "the sparse matrix is damaged: its indptr is out of order");
  require(std::all_of(columns, columns + starts[rows], [&](Index j) { return j >= 0 && j < cols; }),
          "the sparse matrix is damaged: a column index is out of range");
}

void multiply(Job& job, const SparseDesign& design, Matrix<const double> factors,
              Matrix<double> out) {
  const Index width = factors.cols, size = factors.rows * width;
  Buffer<double> padded(width == 1 ? 0 : size + simd::kSparsePadding);
  if (width > 1) {
    std::fill_n(std::copy_n(factors.data, size, padded.data()), simd::kSparsePadding, 0);
  }
  const auto gather_rows = simd::kernels().gather_rows;
  const double cycles = design.cycles_per_row(width);
  job.for_ranges(design.rows, items_per_task(4 * cycles), cycles, [&](Index begin, Index end, int) {
    std::vector<double> own(width + simd::kSparsePadding);
    for (Index i = begin; i < end; ++i) {
      if (width == 1) {
        out.data[i] = dot(design.row(i), factors.data);
      } else {
        gather_rows(design.row(i), padded.data(), width, own.data());
        std::copy_n(own.data(), width, out.row(i));
      }
    }
  });
}

void count_entries(Job& job, RealMatrix X, Index* starts) {
  job.for_ranges(X.rows, items_per_task(X.cols), X.cols, [&](Index begin, Index end, int) {
    X.visit([&](auto matrix) {
      for (Index i = begin; i < end; ++i) {
        starts[i + 1] = X.cols - std::count(matrix.row(i), matrix.row(i + 1), 0);
      }
    });
  });
  starts[0] = 0;
  std::partial_sum(starts, starts + X.rows + 1, starts);
}

void copy_entries(Job& job, RealMatrix X, const Index* starts, std::int32_t* columns,
                  double* values) {
  job.for_ranges(X.rows, items_per_task(X.cols), X.cols, [&](Index begin, Index end, int) {
    // Every column is written and only some are kept, which needs no branch.
    std::vector<std::int32_t> found(X.cols);
    X.visit([&](auto matrix) {
      for (Index i = begin; i < end; ++i) {
        const auto* row = matrix.row(i);
        for (Index j = 0, count = 0; j < matrix.cols; count += row[j++] != 0) found[count] = j;
        for (Index at = starts[i]; at < starts[i + 1]; ++at) {
          values[at] = row[columns[at] = found[at - starts[i]]];
        }
      }
    });
  });
}

}  // namespace brisk::linear
