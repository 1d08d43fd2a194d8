// For each missing value, the nearest rows that have it.
//
// Two rows are compared in the columns that both have. Their distance is the root of the mean
// squared difference there, times the root of the number of all columns. The sum is that of
// distance/exact.hpp, with zero for the other columns. Rows that share no column have no distance.
#pragma once

#include "distance/donors/panels.hpp"

namespace brisk::distance {

// The place of each query's first missing value among those of all queries, and then their number.
std::vector<Index> number_gaps(const RealMatrix& queries);

// Writes a row for each missing value: its donors in the order of (distance, index), and where
// there are too few, -1 and NaN.
void find_donors(Job& job, const DonorPanels& panels, const RealMatrix& queries,
                 const std::vector<Index>& gap_starts, Matrix<Index> donors, double* distances);

}  // namespace brisk::distance
