#pragma once

#include <vector>

#include "distance/kmeans/gridded.hpp"
#include "runtime/random.hpp"

namespace brisk::distance {

// Greedy k-means++: each centre is the best of a few rows drawn in proportion to their weighted
// squared distance from the centres so far. Returns the chosen rows. `weights` may be null.
std::vector<Index> seed_plus_plus(Job& job, const GriddedRows& rows, const double* weights,
                                  Index n_centres, Random random);

}  // namespace brisk::distance
