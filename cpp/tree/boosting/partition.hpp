#pragma once

#include <bitset>

#include "tree/boosting/histogram.hpp"

namespace brisk::tree::boosting {

// Moves the rows whose bin goes left before the others, keeping the order within each side.
// `spare` has room for as many. Returns how many go left.
Index divide_rows(Job& job, const Bin* column, const std::bitset<kMostBins>& left_bins,
                  RowIndex* rows, RowIndex* spare, Index count);

// Does that by a binned column of either form.
class RowDivider {
 public:
  explicit RowDivider(Index n_rows) : spare_(n_rows) {}

  // Returns how many go left.
  Index divide(Job& job, const BinnedColumn& column, const std::bitset<kMostBins>& left_bins,
               std::span<RowIndex> rows);

 private:
  Buffer<RowIndex> spare_;
  std::vector<Bin> is_apart_;  // from a listed column's common bin; all zero between calls
};

}  // namespace brisk::tree::boosting
