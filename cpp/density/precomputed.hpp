// The same algorithms on a square matrix of distances. In a sparse one, only stored entries count.
#pragma once

#include "density/dbscan.hpp"
#include "density/hierarchy.hpp"

namespace brisk::density {

// Row i lists the neighbours of i, so the matrix need not be symmetric: a cluster takes all rows
// that its core rows list and no earlier cluster has. A sparse row lists itself unless it says
// otherwise.
void dbscan_of_distances(Job& job, const Rows& distances, const Density& density, Index* labels,
                         bool* is_core);

// Each row's k-th least entry, or infinity if it has too few.
void kth_least_entries(Job& job, const Rows& distances, Index k, double* out);

// Prim's algorithm from row 0, under the weights max(distance / alpha, cores[a], cores[b]), of a
// symmetric matrix. Edges come in the order in which they were taken, from the row in the tree to
// the new one. Of equal edges it takes that to the first row, from the row that was earliest in the
// tree. A row that cannot be reached gets an infinite edge.
std::vector<Edge> prim_edges(Job& job, const Rows& distances, const double* cores, double alpha);

}  // namespace brisk::density
