// Each row's nearest rows in its own table, however many of them are copies of each other.
#pragma once

#include "distance/searcher.hpp"

namespace brisk::density {

// Calls sink(row, its k nearest by distance and then index), from any thread, and advances the job
// by one for each row.
void find_own_neighbors(Job& job, const Rows& rows, simd::Metric metric, Index k,
                        distance::NeighborSink sink);

}  // namespace brisk::density
