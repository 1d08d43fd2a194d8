// Ridge regression on sparse rows, with one pass over the rows in each iteration.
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

struct RowSweeps {
  double penalty;
  double tolerance;  // of the coefficients' error, as a share of their length
  Index most_sweeps;
};

// Minimises the weighted squared error plus penalty * |w|^2, for each row of `targets`. It takes
// fewer passes than conjugate gradients if no row's weighted square is far above the penalty.
void sweep_rows(Job& job, const SparseDesign& design, const RowSweeps& plan,
                Matrix<const double> targets, Matrix<double> coefficients, Index* sweeps,
                bool* has_converged);

}  // namespace brisk::linear
