// An active-set method for a working set, whose steps do not depend on the kernel's condition.
//
// A "basis" of free coefficients is kept at equal slopes. The coefficient that is furthest from
// that slope moves, and the basis moves with it, until it joins the basis or meets a bound. A
// member that meets a bound on the way leaves. Each step is an exact line search, so none loses
// ground, whatever rounding has done to the direction.
#pragma once

#include "runtime/job.hpp"
#include "svm/coefficients.hpp"

namespace brisk::svm {

struct Pivots {
  Index steps;
  bool has_finished;
};

// The kernel has a row for each real coefficient, and a column for the padding too.
Pivots pivot(Job& job, Coefficients& set, Matrix<const double> kernel, double tolerance,
             double most_cycles, Index most_steps);

}  // namespace brisk::svm
