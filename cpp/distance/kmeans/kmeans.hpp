// k-means on rows in memory.
#pragma once

#include "distance/kmeans/assignment.hpp"
#include "distance/kmeans/lloyd.hpp"
#include "distance/kmeans/prepared_rows.hpp"

namespace brisk::distance {

// Moves `centres` from their start, labels each row with the nearest of the final ones, and returns
// the number of iterations. Here and below, `weights` may be null.
Index run_kmeans(Job& job, const PreparedRows& rows, const double* weights,
                 const LloydSettings& settings, BoundsKind bounds, Matrix<double> centres,
                 Label* labels);

// Gives each row its nearest centre, the first of equals.
void label_rows(Job& job, const Rows& rows, Matrix<const double> centres, Label* labels);

// The weighted sum of squared distances from the rows to their centres. This and the next agree
// to rounding for sparse and dense rows; all else has the same bits.
double inertia(Job& job, const Rows& rows, const double* weights, Matrix<const double> centres,
               const Label* labels);

// The mean over the columns of their weighted variance.
double mean_variance(Job& job, const Rows& rows, const double* weights);

}  // namespace brisk::distance
