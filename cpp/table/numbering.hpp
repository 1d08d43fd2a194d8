// Giving equal cells of a column the same number, by hashing.
#pragma once

#include <vector>

#include "runtime/matrix.hpp"

namespace brisk::table {

// Cells of `width` bytes, `stride` bytes apart, at any alignment.
struct Cells {
  const char* data;
  Index count;
  Index stride;
  Index width;

  const char* at(Index i) const { return data + i * stride; }
};

// Numbers the distinct byte patterns as they first appear, and returns the row of each. It gives
// up, and returns no rows, on finding more than `most`.
std::vector<Index> number_cells(Cells cells, Index most, Index* codes);

}  // namespace brisk::table
