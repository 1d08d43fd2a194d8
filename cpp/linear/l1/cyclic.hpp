// The elastic net by the very steps of scikit-learn's cyclic coordinate descent, to rounding.
//
// On a wide table nearly every step leaves a zero as it is. A column's product with the residuals
// differs from that with earlier residuals by no more than its length times their distance, and so
// most of those steps are known without reading the column.
#pragma once

#include "runtime/job.hpp"

namespace brisk::linear::l1 {

// Minimise |y - X w|^2 / 2 + l1 |w|_1 + l2 |w|^2 / 2.
struct CyclicPlan {
  RealMatrix columns;     // X'
  const double* squares;  // of their lengths
  const double* y;
  double l1, l2;  // the first is above 0
  bool is_positive;
  Index most_sweeps;
  double tolerance;
};

struct CyclicEnd {
  double gap, allowed_gap;
  Index sweeps;
};

CyclicEnd descend_cyclically(Job& job, const CyclicPlan& plan, double* coefficients);

}  // namespace brisk::linear::l1
