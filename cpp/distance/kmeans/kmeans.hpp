// k-means on rows in memory.
#pragma once

#include "distance/kmeans/assignment.hpp"
#include "distance/kmeans/lloyd.hpp"

namespace brisk::distance {

// Moves `centres` from their start, labels each row with the nearest of the final ones, and returns
// the number of iterations. Here and below, `weights` may be null.
Index run_kmeans(Job& job, const GriddedRows& rows, const double* weights,
                 const LloydSettings& settings, BoundsKind bounds, Matrix<double> centres,
                 Label* labels);

// The weighted sum of squared distances from the rows to their centres.
double inertia(Job& job, const RealMatrix& rows, const double* weights,
               Matrix<const double> centres, const Label* labels);

// The mean over the columns of their weighted variance.
double mean_variance(Job& job, const RealMatrix& rows, const double* weights);

}  // namespace brisk::distance
