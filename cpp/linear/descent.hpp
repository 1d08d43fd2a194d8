// Minimising |y - Z w|^2 / 2 + sum(l1 * |w|) + sum(l2 * w^2) / 2, one coefficient at a time.
//
// Unlike the solvers of l1/, it never uses products of columns, so it serves the faintest
// penalties.
#pragma once

#include "runtime/job.hpp"

namespace brisk::linear {

// Sweeps go on until no coefficient moves the fitted values by more than `tolerance` in length.
struct Descent {
  const double* l1;
  const double* l2;
  bool is_positive;
  Index most_sweeps;
  double tolerance;
  double* coefficients;
};

// Row j of `columns` is column j of Z, and `residuals` are y - Z w. Returns the number of sweeps
// over all coefficients; between them it sweeps those that are not zero.
Index descend(Job& job, const Descent& descent, Matrix<const double> columns, double* residuals);

}  // namespace brisk::linear
