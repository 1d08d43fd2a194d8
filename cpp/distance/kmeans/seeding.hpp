#pragma once

#include <span>
#include <vector>

#include "distance/kmeans/prepared_rows.hpp"

namespace brisk::distance {

// How many numbers the seeding draws: one for the first centre, then one for each candidate.
Index seeding_draws(Index n_centres);

// Greedy k-means++: each centre is the best of a few rows drawn in proportion to their weighted
// squared distance from the centres so far. Returns the chosen rows. `weights` may be null.
// The draws are uniform in [0, 1).
std::vector<Index> seed_plus_plus(Job& job, const PreparedRows& rows, const double* weights,
                                  Index n_centres, std::span<const double> draws);

}  // namespace brisk::distance
