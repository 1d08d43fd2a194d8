// Minimising |y - Z w|^2 / 2 + sum(l1 * |w|) + sum(l2 * w^2) / 2, one coefficient at a time.
#pragma once

#include "linear/sparse.hpp"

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

// Row j of the matrix is column j of Z, and `state` is y - Z w; or the matrix is Z'Z, and `state`
// Z'(y - Z w). Returns the number of sweeps over all coefficients; between them it sweeps those
// that are not zero.
Index descend(Job& job, const Descent& descent, Matrix<const double> matrix, bool is_gram,
              double* state);

// The columns of a sparse design, for the same descent under its weights.
class DesignColumns {
 public:
  DesignColumns(Job& job, const SparseDesign& design);

  Index descend(Job& job, const Descent& descent, const double* y) const;

  Index rows() const { return design_.X.rows; }
  Index cols() const { return design_.X.cols; }

 private:
  class Residuals;

  SparseDesign design_;
  SparseColumns columns_;
  // The entries times their rows' weights, and each column's sum of those.
  std::vector<double> weighted_, sums_;
  std::vector<double> squares_;
  double total_ = 0;
};

}  // namespace brisk::linear
