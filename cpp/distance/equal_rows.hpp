#pragma once

#include "runtime/sparse.hpp"

namespace brisk::distance {

// For each row, the number of the first row that equals it. Sparse rows must store no zeros.
void first_equal_rows(Job& job, const Rows& rows, Index* firsts);

}  // namespace brisk::distance
