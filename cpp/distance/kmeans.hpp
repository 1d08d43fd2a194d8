// Lloyd's iteration.
#pragma once

#include "distance/assignment.hpp"

namespace brisk::distance {

struct Tolerance {
  double share;
  double mean_variance;
};

struct LloydSettings {
  Index max_iterations;
  Tolerance tolerance;
  bool spherical;  // centres are scaled to length one
  Bounds bounds;
};

struct LloydResult {
  Index iterations;
  double inertia;
};

// Moves `centres` from their start, and labels each row with the nearest of the final ones.
LloydResult run_lloyd(Job& job, const GriddedRows& rows, const double* weights,
                      const LloydSettings& settings, Matrix<double> centres, std::int32_t* labels);

// Whether the step from `before` to `after` was small enough to stop. The summed squared movement
// must be within a share of the mean variance. A few far rows can make that variance as large as
// they like, so the steps' mean square must also be within that share when each is measured in
// quarters of its centre's distance to the next.
bool have_settled(Job& job, Matrix<const double> before, Matrix<const double> after,
                  Tolerance tolerance);

// The weighted sum of squared distances from the rows to their centres.
double inertia(Job& job, const RealMatrix& rows, const double* weights,
               Matrix<const double> centres, const std::int32_t* labels);

// The mean over the columns of their weighted variance.
double mean_variance(Job& job, const RealMatrix& rows, const double* weights);

}  // namespace brisk::distance
