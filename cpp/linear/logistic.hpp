// The loss and the gradient of logistic regression, in one pass over the data.
#pragma once

#include <optional>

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

// The same, for many evaluations, with a row of parameters for each column and then one of
// intercepts.
Objective dense_loss(Job& job, const Design& design, const std::int32_t* labels, Index n_scores);

// Likewise for sparse rows. The parameters end in `simd::kSparsePadding` further items.
class SparseLoss {
 public:
  SparseLoss(Job& job, const SparseDesign& design, const std::int32_t* labels, Index n_scores);

  double operator()(const double* parameters, double* gradient);

 private:
  std::vector<double> intercepts_on_scaled(const double* parameters);
  double add_rows(Index begin, Index end, const double* parameters, const double* intercepts,
                  double* sums, double* totals);
  void finish_columns(double* gradient);

  Job& job_;
  SparseDesign design_;
  const std::int32_t* labels_;
  Index n_scores_;
  // With these, each column gathers its rows' errors. Without, each row scatters its own.
  std::optional<SparseColumns> columns_;
  Buffer<double> errors_;
};

void check_labels(const std::int32_t* labels, Index rows, Index n_scores);

// Minimises the loss / total_weight + sum(l2 * coefficients^2) / 2, over variables V that give the
// parameters as stretch * (mixing V). Both have a row for each column, and then one of intercepts.
struct LogisticFit {
  const std::int32_t* labels;
  double total_weight;
  const double* l2;       // for each column
  const double* stretch;  // for each parameter, or null
  const double* mixing;   // square, or null
  bool has_intercept;     // if not, the intercepts have no slope
  Stopping stopping;
};

Minimum fit_logistic(Job& job, const Design& design, const LogisticFit& fit,
                     Matrix<double> variables);
Minimum fit_logistic(Job& job, const SparseDesign& design, const LogisticFit& fit,
                     Matrix<double> variables);

}  // namespace brisk::linear
