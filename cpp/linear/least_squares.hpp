// The residuals with which a least-squares solution is corrected.
#pragma once

#include "linear/sparse.hpp"

namespace brisk::linear {

// r = y - X coefficients - intercept, and gradient = Z' diag(weights) r followed by the weighted
// sum of r. Both are summed in double-double, from X itself, and rounded once.
void exact_residuals(Job& job, const Design& design, const double* y, const double* coefficients,
                     double intercept, double* residuals, double* gradient);
void exact_residuals(Job& job, const SparseDesign& design, const double* y,
                     const double* coefficients, double intercept, double* residuals,
                     double* gradient);

}  // namespace brisk::linear
