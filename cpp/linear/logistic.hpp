// The loss and the gradient of logistic regression, in one pass over the data.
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
};

// `parameters` has a row for each class, of coefficients on Z and then the intercept; for two
// classes it may have only the second's. Returns the weighted sum of the rows' cross-entropies, and
// writes its gradient in the same shape.
double logistic_loss(Job& job, const Design& design, const std::int32_t* labels,
                     Matrix<const double> parameters, Matrix<double> gradient);
double logistic_loss(Job& job, const SparseDesign& design, const std::int32_t* labels,
                     Matrix<const double> parameters, Matrix<double> gradient);

}  // namespace brisk::linear
