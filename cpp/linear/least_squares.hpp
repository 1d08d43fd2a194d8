// What least squares needs beyond a factorisation: exact residuals, and coordinate descent.
#pragma once

#include "linear/design.hpp"

namespace brisk::linear {

// r = y - X coefficients - intercept, and gradient = Z' diag(weights) r followed by the weighted
// sum of r. Both are summed in double-double, from X itself, and rounded once.
void exact_residuals(Job& job, const Design& design, const double* y, const double* coefficients,
                     double intercept, double* residuals, double* gradient);

// Minimises |y - Z w|^2 / 2 + sum(l1 * |w|) + sum(l2 * w^2) / 2, one coefficient at a time.
struct Descent {
  // Row j is column j of Z, and `state` is y - Z w; or the matrix is Z'Z, and `state` Z'(y - Z w).
  Matrix<const double> matrix;
  bool is_gram;
  const double* l1;
  const double* l2;
  bool is_positive;
  double* coefficients;
  double* state;
};

// Sweeps until no coefficient moves the fitted values by more than `tolerance` in length. Returns
// the number of sweeps over all coefficients; between them it sweeps those that are not zero.
Index descend(Job& job, const Descent& descent, Index most_sweeps, double tolerance);

}  // namespace brisk::linear
