// Passes over the vectors that a decomposition works with.
#pragma once

#include "runtime/job.hpp"

namespace brisk::linear {

// Values from -1/2 to 1/2, from a stream for each row.
void fill_uniformly(Job& job, std::uint64_t seed, Matrix<float> out);

// These two suit a block of few rows, since they read X once and where it lies.
// out = block X'
void times_transpose(Job& job, Matrix<const double> block, Matrix<const double> X,
                     Matrix<double> out);
// out = block X'X
void times_gram(Job& job, Matrix<const double> block, Matrix<const double> X, Matrix<double> out);

// Turns each row so that the first of its largest entries is positive.
void make_leaders_positive(Job& job, Matrix<double> axes);

}  // namespace brisk::linear
