// Passes down the columns of a matrix in either memory order. NaN is a gap.
#pragma once

#include "runtime/job.hpp"

namespace brisk::table {

struct Columns {
  RealMatrix stored;
  bool is_transposed;  // Then each row of `stored` is a column.

  Index count() const { return is_transposed ? stored.rows : stored.cols; }
};

// Writes three rows: each column's number of values, their sum about its centre, and that of their
// squares. They are added in NumPy's order for that layout, so float64 sums have the same bits.
void sum_columns(Job& job, Columns X, const double* centres, double* out);

// Writes two rows: each column's least and greatest value, infinite if it has none.
void bound_columns(Job& job, Columns X, double* out);

// Writes (x - shift) / scale, or if `multiplies` x * scale + shift, in the layout and type of X.
// Returns whether any result is infinite.
bool rescale(Job& job, Columns X, const double* shifts, const double* scales, bool multiplies,
             void* out);

// Writes X with each column's fill in its gaps, in the same way.
bool fill_gaps(Job& job, Columns X, const double* fills, void* out);

}  // namespace brisk::table
