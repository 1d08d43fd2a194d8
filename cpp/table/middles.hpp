// Medians and modes, dense or sparse. NaN is a gap.
#pragma once

#include "runtime/sparse.hpp"

namespace brisk::table {

enum class Middle { kMedian, kMode };

// Writes each row's median, or the least of its commonest values; NaN if it has none.
// Rows that are already sorted take one pass.
void find_middles(Job& job, const Rows& X, Middle middle, double* out);

}  // namespace brisk::table
