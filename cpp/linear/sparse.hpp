// Sparse rows, and their products with dense matrices.
#pragma once

#include "linear/design.hpp"

namespace brisk::linear {

// Rows in SciPy's CSR form, with the columns' centres and scales applied without being stored.
struct SparseDesign {
  Index rows, cols;
  const Index* starts;
  const std::int32_t* columns;
  const double* values;
  const double* centre;
  const double* scale;
  const double* weights;

  // Throws std::invalid_argument unless the arrays describe a matrix of `n_values` entries.
  void check(Index n_values) const;

  simd::SparseRow row(Index i) const {
    return {columns + starts[i], values + starts[i], starts[i + 1] - starts[i]};
  }

  // Of one product of a row with a matrix of this width.
  double cycles_per_row(Index width) const {
    return 10 + (width == 1 ? 2 : 4 + width / 4.0) * starts[rows] / rows;
  }
};

// Four partial sums do not wait on each other.
inline double dot(simd::SparseRow row, const double* vector) {
  double sums[4] = {};
  Index at = 0;
  for (; at + 4 <= row.count; at += 4) {
    for (int k = 0; k < 4; ++k) sums[k] += row.values[at + k] * vector[row.columns[at + k]];
  }
  for (; at < row.count; ++at) sums[0] += row.values[at] * vector[row.columns[at]];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// out = X factors, for X as it is stored.
void multiply(Job& job, const SparseDesign& design, Matrix<const double> factors,
              Matrix<double> out);

// Writes the running count of each row's values that are not zero, after a first 0.
void count_entries(Job& job, RealMatrix X, Index* starts);

// Writes those values and their columns, where `starts` says.
void copy_entries(Job& job, RealMatrix X, const Index* starts, std::int32_t* columns,
                  double* values);

}  // namespace brisk::linear
