// The very tree that scikit-learn's HDBSCAN finds, for the accelerator. Where distances tie, that
// depends on the order of Prim's algorithm and on the rounding of sums that are added column by
// column. Boxes spare many of its pairs, but it is quadratic at worst.
#pragma once

#include "density/hierarchy.hpp"
#include "simd/kernels.hpp"

namespace brisk::density {

// The edges are as those of prim_edges in precomputed.hpp. `cores` are each row's distance to its
// `min_samples`-th nearest, to rounding. No sum may leave the range of float64. For the haversine
// distance, the rows lie on the unit sphere and `places` are their latitudes and longitudes.
std::vector<Edge> scikit_prim_edges(Job& job, const RealMatrix& rows, simd::Metric metric,
                                    const double* places, Index min_samples, const double* cores,
                                    double alpha);

}  // namespace brisk::density
