// Linkages in which only clusters that a graph links may merge.
#pragma once

#include "density/linkage/chain.hpp"

namespace brisk::density {

// Sets each link's weight to the distance between its rows.
void measure_links(Job& job, distance::Metric metric, const RealMatrix& rows,
                   std::span<Edge> links);

// Always merges the cheapest linked pair, so a merge can be lower than the one before. Each pair of
// rows is linked at most once. Ward reads the rows, and the others the links' weights: a union
// keeps the link of one part as it is, and combines those that both have. With `is_metric`, rows at
// distance zero are copies. Progress is one a merge.
Merges constrained_merges(Job& job, Linkage linkage, const RealMatrix& rows,
                          std::span<const Edge> links, bool is_metric);

}  // namespace brisk::density
