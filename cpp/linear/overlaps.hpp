// Making a few long vectors perpendicular to many, which BLAS does slowly and on one thread here.
#pragma once

#include "runtime/job.hpp"

namespace brisk::linear {

// overlaps = basis block', and then block -= overlaps' basis. Vectors are rows.
void remove_overlaps(Job& job, Matrix<const double> basis, Matrix<double> block,
                     Matrix<double> overlaps);

}  // namespace brisk::linear
