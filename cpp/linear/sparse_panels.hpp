// Products of a sparse matrix with many vectors.
//
// The vectors are taken in narrow panels, so that the panel's rows for the frequent columns stay
// in the cache. No vector's sums depend on the others, on its panel or on the threads.
#pragma once

#include "runtime/sparse.hpp"

namespace brisk::linear {

// out = (X'X - shift I) block. Nothing as long as a column of X is stored.
template <class T>
void shifted_gram_times(Job& job, const SparseMatrix& X, Matrix<const T> block, T shift,
                        Matrix<T> out);

// out = X directions'
template <class Out>
void project_by_panels(Job& job, const SparseMatrix& X, Matrix<const double> directions,
                       Matrix<Out> out);

}  // namespace brisk::linear
