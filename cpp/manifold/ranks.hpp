// How far down a row's list of all others its neighbours on a map stand.
//
// Others are ranked from 1, by distance and then by number. All functions return the sum, over the
// rows and their k neighbours, of how much the neighbour's rank exceeds k.
#pragma once

#include "distance/exact.hpp"
#include "runtime/sparse.hpp"

namespace brisk::manifold {

// From the distances of the rows `first_row`, ... to all rows, and the neighbours of those rows.
double excess_ranks(Job& job, const RealMatrix& distances, Index first_row,
                    Matrix<const Index> neighbors);

// From the rows themselves. Any `centre` gives the same result; one among the rows is the fastest.
double euclidean_excess_ranks(Job& job, const RealMatrix& rows, const double* centre,
                              Matrix<const Index> neighbors);

// From sparse rows, in float64. Query i is row i, prepared as a query.
double sparse_excess_ranks(Job& job, distance::Metric metric, const SparseMatrix& queries,
                           const SparseMatrix& rows, Matrix<const Index> neighbors);

}  // namespace brisk::manifold
