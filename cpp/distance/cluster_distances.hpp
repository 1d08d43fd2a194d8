// What a silhouette needs, from measuring each pair of rows once.
#pragma once

#include <span>

#include "distance/exact.hpp"
#include "runtime/sparse.hpp"

namespace brisk::distance {

// The rows are grouped by cluster, and `ends` says where each cluster's end. Writes each row's
// summed distance to its own cluster, and its least mean distance to another. Without roots, the
// distances are the metric's plain sums. The values must be below 1e150. Euclidean distances may be
// those of close_distances.hpp.
void cluster_distances(Job& job, Metric metric, bool takes_roots, const Rows& rows,
                       std::span<const Index> ends, double* within, double* nearest);

}  // namespace brisk::distance
