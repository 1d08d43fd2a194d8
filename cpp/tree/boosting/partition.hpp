#pragma once

#include <bitset>

#include "tree/boosting/histogram.hpp"

namespace brisk::tree::boosting {

// Moves the rows whose bin goes left before the others, keeping the order within each side.
// `spare` has room for as many.
void divide_rows(Job& job, const Bin* column, const std::bitset<kMostBins>& left_bins,
                 RowIndex* rows, RowIndex* spare, Index count);

}  // namespace brisk::tree::boosting
