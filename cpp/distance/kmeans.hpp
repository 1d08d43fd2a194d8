// Lloyd's iteration.
#pragma once

#include "distance/assignment.hpp"

namespace brisk::distance {

struct LloydSettings {
  Index max_iterations;
  double tolerance;  // on the summed squared movement of the centres
  bool spherical;    // centres are scaled to length one
  Bounds bounds;
};

struct LloydResult {
  Index iterations;
  double inertia;
};

// Moves `centres` from their start, and labels each row with the nearest of the final ones.
LloydResult run_lloyd(Job& job, const GriddedRows& rows, const double* weights,
                      const LloydSettings& settings, Matrix<double> centres, std::int32_t* labels);

// The weighted sum of squared distances from the rows to their centres.
double inertia(Job& job, const RealMatrix& rows, const double* weights,
               Matrix<const double> centres, const std::int32_t* labels);

// The mean over the columns of their weighted variance.
double mean_variance(Job& job, const RealMatrix& rows, const double* weights);

}  // namespace brisk::distance
