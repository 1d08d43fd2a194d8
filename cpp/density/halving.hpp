// The top of a box tree, where the nodes are too few to give each thread its own.
#pragma once

#include "density/disjoint_sets.hpp"
#include "runtime/buffer.hpp"
#include "runtime/job.hpp"

namespace brisk::density {

// Halves the nodes of the first `depth` levels as distance::Span does, each at the median of a wide
// column. Returns the row at each position, and writes each of those nodes' columns.
Buffer<Item> halve_top_levels(Job& job, const RealMatrix& rows, int depth, Index* cut_columns);

}  // namespace brisk::density
