// One step of mini-batch k-means.
#pragma once

#include "runtime/sparse.hpp"

namespace brisk::distance {

// Each centre is the mean of all rows that it was ever given, whose weight is its count. Gives each
// row of the batch to its nearest centre, and returns their inertia before the centres moved.
double learn_batch(Job& job, const Rows& batch, const double* weights, Matrix<double> centres,
                   double* counts);

}  // namespace brisk::distance
