// From distances to the chance that a row picks each other row as its neighbour.
#pragma once

#include "runtime/job.hpp"

namespace brisk::manifold {

// Each row of `out` is a Gaussian of the row's distances, as wide as gives it the perplexity. An
// infinite distance gets 0. Where the ties for the least distance are too many, they share all.
void conditional_probabilities(Job& job, Matrix<const double> distances, double perplexity,
                               float* out);

}  // namespace brisk::manifold
