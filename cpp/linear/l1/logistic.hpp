// Logistic regression under an L1 penalty, by Newton's method on working sets.
//
// Each iteration minimises the loss's quadratic model and the penalty, as the lasso does, and
// shortens that step until the objective falls.
#pragma once

#include "linear/l1/columns.hpp"

namespace brisk::linear::l1 {

// Its last three arrays are laid out as the parameters are: a row for each score, of coefficients
// and then an intercept.
struct LogisticPlan {
  const std::int32_t* labels;
  const double* shares;  // of the rows in the loss
  bool has_intercept;
  Index most_iterations;
  double goal;  // for every slope, times its `emphasis`
  const double *l1, *l2, *emphasis;
};

struct LogisticEnd {
  Index iterations = 0;
  double objective = 0, steepest_slope = 0;
};

// Goes on from the parameters, and advances the job by one for each iteration.
LogisticEnd fit_logistic(Job& job, const Design& design, const LogisticPlan& plan,
                         Matrix<double> parameters);
LogisticEnd fit_logistic(Job& job, const SparseDesign& design, const LogisticPlan& plan,
                         Matrix<double> parameters);

}  // namespace brisk::linear::l1
