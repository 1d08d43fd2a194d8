// Sparse rows without the columns that none of them uses, so that tables by column stay small.
#pragma once

#include <vector>

#include "distance/sparse/pairs.hpp"

namespace brisk::distance {

class CompactRows {
 public:
  // The rows must be a whole matrix, not a slice.
  explicit CompactRows(const SparseMatrix& rows);

  // Its columns are places in used().
  const SparseMatrix& view() const { return view_; }
  const std::vector<std::int32_t>& used() const { return used_; }

  // Negative for a column that is not used.
  std::int32_t place_of(std::int32_t column) const;

 private:
  std::vector<std::int32_t> used_;
  std::vector<std::int32_t> places_;  // by column, unless the columns far outnumber the entries
  Buffer<std::int32_t> columns_;
  SparseMatrix view_;
};

}  // namespace brisk::distance
