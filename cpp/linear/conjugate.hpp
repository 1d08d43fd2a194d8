// Ridge regression on sparse rows by conjugate gradients, with one pass over the rows in each step.
#pragma once

#include "linear/sparse.hpp"

namespace brisk::linear {

// (Z' diag(weights) Z + diag(ridge)) x = b, for the design's Z with each row's offsets times that
// row's `shares`.
struct NormalEquations {
  SparseDesign design;
  const double* shares;  // null if all are 1
  const double* ridge;
};

// A target is finished once its residual r and its solution x pass one of the tests, which each
// have a row here: |residual_factors * r|^2 <= |solution_factors * x|^2 + allowances[target].
struct Convergence {
  Matrix<const double> residual_factors, solution_factors, allowances;
  Index most_steps;
};

// `vectors` has a row for each target: its b, and then its x. Writes each target's number of steps,
// and whether it passed a test.
void conjugate_gradients(Job& job, const NormalEquations& equations, const Convergence& convergence,
                         Matrix<double> vectors, Index* steps, bool* has_converged);

}  // namespace brisk::linear
