// The training rows, and the sums of their derivatives by column and bin.
#pragma once

#include "tree/boosting/sklearn/model.hpp"

namespace brisk::tree::boosting::sklearn {

using Cell = double __attribute__((vector_size(16)));  // a gradient and a hessian

// One column's. Only the bins that it has, and that of gaps, are ever set.
struct alignas(64) Histogram {
  Cell cells[kMostBins];
  std::uint32_t counts[kMostBins + 16];  // the excess puts neighbours in other sets of the cache
};

// Whoever lists rows leaves this many valid ones after the list, for prefetching.
constexpr Index kRowsAhead = 48;

class TrainingRows {
 public:
  // `by_column` and the binning's limits must outlive this. Where every hessian is 1, it serves as
  // the count, and histograms have no other.
  TrainingRows(Job& job, const Bin* by_column, Index n_rows, Binning binning,
               bool has_unit_hessians);

  Index n_rows() const { return n_rows_; }
  Index n_cols() const { return std::ssize(binning_.columns); }
  Index n_cells() const { return n_cells_; }
  Index gap_bin() const { return binning_.gap_bin; }
  const Binning::Column& operator[](Index j) const { return binning_.columns[j]; }
  const Bin* column(Index j) const { return by_column_ + j * n_rows_; }
  bool has_gaps(Index j) const { return all_counts_[j][gap_bin()] > 0; }
  bool has_unit_hessians() const { return has_unit_hessians_; }
  Index count(const Histogram& histogram, Index bin) const {
    return has_unit_hessians_ ? static_cast<Index>(histogram.cells[bin][1]) : histogram.counts[bin];
  }

  // Writes the histograms of the columns in [begin, end).
  void fill(Job& job, Index begin, Index end, std::span<const RowIndex> rows,
            const Derivatives* derivatives, Histogram* histograms) const;
  void subtract(Index j, const Histogram& part, Histogram& whole) const;

 private:
  Index pass_width(Index begin, Index end) const;

  const Bin* by_column_;
  Index n_rows_, n_cells_ = 0;
  Binning binning_;
  bool has_unit_hessians_;
  Buffer<Bin> by_row_;
  std::vector<std::array<std::uint32_t, kMostBins>> all_counts_;
};

}  // namespace brisk::tree::boosting::sklearn
