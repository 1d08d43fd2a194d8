// What a fitted mixture says of each row.
#pragma once

#include "density/mixture/gaussians.hpp"

namespace brisk::mixture {

// Of equally likely components, the first.
void likeliest_components(Job& job, const Gaussians& gaussians, const RealMatrix& rows, Index* out);

void log_densities(Job& job, const Gaussians& gaussians, const RealMatrix& rows, double* out);

// A row for each row, and a column for each component.
void probabilities(Job& job, const Gaussians& gaussians, const RealMatrix& rows, double* out);

}  // namespace brisk::mixture
