// Columns cut into at most 255 bins of about equal weight, and one more for gaps.
#pragma once

#include <vector>

#include "runtime/buffer.hpp"
#include "runtime/job.hpp"

namespace brisk::tree::boosting {

using Bin = std::uint8_t;
constexpr Index kMostBins = 256;
constexpr Index kStripeCols = 32;

struct BinnedColumn {
  bool is_categorical;
  // Of each bin, the largest value that it takes or, for categories, the code. Gaps come after.
  std::vector<double> limits;
  Index first_cell;  // in a histogram of all columns

  Index gap_bin() const { return std::ssize(limits); }
  Index n_bins() const { return gap_bin() + 1; }
};

// The bins are kept twice: by column to divide a node's rows, and by row to fill histograms.
class Bins {
 public:
  Bins(Job& job, RealMatrix X, const bool* is_categorical, const double* weights, Index most_bins);

  Index n_rows() const { return n_rows_; }
  Index n_cols() const { return std::ssize(columns_); }
  Index n_cells() const { return columns_.back().first_cell + columns_.back().n_bins(); }
  const BinnedColumn& operator[](Index j) const { return columns_[j]; }
  const Bin* column(Index j) const { return &by_column_[j * n_rows_]; }

  // A stripe holds neighbouring columns row by row, each row padded to whole words.
  Index n_stripes() const { return ceil_div(n_cols(), kStripeCols); }
  Index stripe_cols(Index s) const { return std::min(kStripeCols, n_cols() - s * kStripeCols); }
  Index stripe_words(Index s) const { return ceil_div(stripe_cols(s), 8); }
  const std::uint64_t* stripe(Index s) const { return &by_row_[s * kStripeCols / 8 * n_rows_]; }

 private:
  void fill_stripes(Job& job);

  Index n_rows_;
  std::vector<BinnedColumn> columns_;
  Buffer<Bin> by_column_;
  Buffer<std::uint64_t> by_row_;
};

}  // namespace brisk::tree::boosting
