// The loss and the gradient of logistic regression, in one pass over the data.
#pragma once

#include "linear/lbfgs.hpp"
#include "linear/sparse.hpp"

namespace brisk::linear {

// `parameters` has a row for each class, of coefficients on Z and then the intercept; for two
// classes it may have only the second's. Returns the weighted sum of the rows' cross-entropies, and
// writes its gradient in the same shape.
double logistic_loss(Job& job, const Design& design, const std::int32_t* labels,
                     Matrix<const double> parameters, Matrix<double> gradient);
double logistic_loss(Job& job, const SparseDesign& design, const std::int32_t* labels,
                     Matrix<const double> parameters, Matrix<double> gradient);

// The same for X as it is stored, with a row of parameters for each column and then one of
// intercepts. The parameters end in `simd::kSparsePadding` further items. The labels are not
// checked.
double logistic_loss_by_column(Job& job, const SparseDesign& design, const std::int32_t* labels,
                               Matrix<const double> parameters, Matrix<double> gradient);

void check_labels(const std::int32_t* labels, Index rows, Index n_scores);

// Minimises the loss / total_weight + l2 * |coefficients|^2 / 2.
struct LogisticFit {
  const std::int32_t* labels;
  double total_weight;
  double l2;
  bool has_intercept;  // if not, the intercepts stay as they are
  Stopping stopping;
};

// `parameters` has a row for each column, and then one of intercepts. A sparse X is taken as
// stored.
Minimum fit_logistic(Job& job, const Design& design, const LogisticFit& fit,
                     Matrix<double> parameters);
Minimum fit_logistic(Job& job, const SparseDesign& design, const LogisticFit& fit,
                     Matrix<double> parameters);

}  // namespace brisk::linear
