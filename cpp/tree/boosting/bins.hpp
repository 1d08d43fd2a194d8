// Columns cut into at most 255 bins of about equal weight, and one more for gaps. They depend on
// no other setting and are only read, so several fits may share them.
#pragma once

#include <vector>

#include "runtime/sparse.hpp"

namespace brisk::tree::boosting {

using Bin = std::uint8_t;
using RowIndex = std::uint32_t;
constexpr Index kMostBins = 256;

// A column that is nearly all in one bin lists only its other rows. That goes by the values alone,
// so a dense and a sparse matrix give the same columns.
struct BinnedColumn {
  bool is_categorical = false;
  bool is_listed = false;
  Bin common_bin = 0;
  Index n_uncommon = 0;
  // Of each bin, the largest value that it takes or, for categories, the code. Gaps come after.
  std::vector<double> limits;
  std::vector<RowIndex> listed_rows;
  std::vector<Bin> bins;  // of the listed rows, or of all

  Index gap_bin() const { return std::ssize(limits); }
  Index n_bins() const { return gap_bin() + 1; }

  Bin bin_of(RowIndex row) const {
    if (!is_listed) return bins[row];
    const auto found = std::ranges::lower_bound(listed_rows, row);
    const bool is_there = found != listed_rows.end() && *found == row;
    return is_there ? bins[found - listed_rows.begin()] : common_bin;
  }
};

class Bins {
 public:
  Bins(Job& job, const Rows& X, const bool* is_categorical, const double* weights, Index most_bins);

  Index n_rows() const { return n_rows_; }
  Index n_cols() const { return std::ssize(columns_); }
  const BinnedColumn& operator[](Index j) const { return columns_[j]; }

 private:
  Index n_rows_;
  std::vector<BinnedColumn> columns_;
};

}  // namespace brisk::tree::boosting
