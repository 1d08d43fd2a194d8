// Linkages from the distances between all pairs, by the chain of nearest neighbours.
#pragma once

#include "density/linkage/merges.hpp"
#include "distance/exact.hpp"

namespace brisk::density {

enum class Linkage { ward, single, complete, average };

// Writes the pairs (0, 1), (0, 2), ... (1, 2), ... Progress is one for each row.
void condensed_distances(Job& job, distance::Metric metric, const RealMatrix& rows, double* out);

// The same from the upper triangle of a square matrix.
void condense(Job& job, const RealMatrix& square, double* out);

// Overwrites the distances. Given the same ones, ties fall as in SciPy. The edges are in no order
// of height, and progress is one for each.
Merges chain_merges(Job& job, Linkage linkage, Index n_rows, double* distances);

}  // namespace brisk::density
