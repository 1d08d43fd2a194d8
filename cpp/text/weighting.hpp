// TF-IDF: a weight for each column, and then rows of unit length.
#pragma once

#include "runtime/sparse.hpp"

namespace brisk::text {

enum class Norm { kNone, kAbsolute, kEuclidean };

// Writes the entries of X, which may be in any order, to `out`, which may be X's own and has its
// type. `weights` may be null. Each step is rounded as scikit-learn rounds it. X need not have been
// checked: all threads do that here.
void weigh_rows(Job& job, const SparseMatrix& X, const double* weights, Norm norm, void* out);

}  // namespace brisk::text
