// What scalers and imputers learn of each column. NaN is a gap.
#pragma once

#include "runtime/sparse.hpp"
#include "table/tiles.hpp"

namespace brisk::table {

// Writes five rows: the weight of each column's values, their mean, their deviation, the least and
// the greatest. Rows without weight do not count; `weights` may be null. A column without values
// gets 0, 0, 0, NaN and NaN. Any offset and any size of the values is fine.
void summarize(Job& job, const NumberMatrix& X, const double* weights, double* out);
void summarize(Job& job, const SparseMatrix& X, const double* weights, double* out);

// Writes the last two of those rows.
void find_ranges(Job& job, const NumberMatrix& X, double* out);

}  // namespace brisk::table
