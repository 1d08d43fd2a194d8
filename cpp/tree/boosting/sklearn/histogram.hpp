// The training rows, and the sums of their derivatives by column and bin.
#pragma once

#include "simd/dispatch.hpp"
#include "tree/boosting/sklearn/model.hpp"

namespace brisk::tree::boosting::sklearn {

using Cell = double __attribute__((vector_size(16)));  // a gradient and a hessian

// One column's. Only the bins that it has, and that of gaps, are ever set.
struct alignas(64) Histogram {
  Cell cells[kMostBins];
  std::uint32_t counts[kMostBins + 16];  // the excess puts neighbours in other sets of the cache
};

// One node's, in the order of TrainingRows' lists.
struct Histograms {
  Buffer<Histogram> of_columns;
  Buffer<simd::FlagSums> of_flags;
};

// One thread's places in those: columns, and groups of flags.
struct Share {
  Index begin, end, first_group, end_group;
};

// Whoever lists rows leaves this many valid ones after the list, for prefetching.
constexpr Index kRowsAhead = 48;

// A column is "tallied" bin by bin; or it is a "flag", with two bins of which only the first one's
// sums are kept; or it is neither, if it could never fill two leaves.
class TrainingRows {
 public:
  // `by_column` and the binning's limits must outlive this. Where every hessian is 1, it serves as
  // the count, and histograms have no other.
  TrainingRows(Job& job, const Bin* by_column, Index n_rows, Binning binning,
               bool has_unit_hessians, Index least_rows);

  Index n_rows() const { return n_rows_; }
  Index n_cols() const { return std::ssize(binning_.columns); }
  Index gap_bin() const { return binning_.gap_bin; }
  const Binning::Column& operator[](Index j) const { return binning_.columns[j]; }
  const Bin* column(Index j) const { return by_column_ + j * n_rows_; }
  bool has_gaps(Index j) const { return all_counts_[j][gap_bin()] > 0; }
  bool has_unit_hessians() const { return has_unit_hessians_; }
  Index count(const Histogram& histogram, Index bin) const {
    return has_unit_hessians_ ? static_cast<Index>(histogram.cells[bin][1]) : histogram.counts[bin];
  }

  // Column 0 is always the first that is tallied.
  const std::vector<Index>& tallied() const { return tallied_; }
  const std::vector<Index>& flags() const { return flags_; }
  Histograms new_histograms() const;

  // What it takes to fill histograms from so many rows, and to search those of so many nodes.
  double cycles(Index n_filled, Index n_searched) const;
  Index most_shares() const;
  Share share(Index part, Index n_parts) const;

  void fill(Job& job, Share share, std::span<const RowIndex> rows, const Derivatives* derivatives,
            Histograms& histograms) const;
  void subtract(Share share, const Histograms& part, Histograms& whole) const;

 private:
  Index n_tallied() const { return std::ssize(tallied_); }
  Index n_groups() const { return ceil_div(std::ssize(flags_), simd::kGroupFlags); }
  Index n_bins_at(Index place) const { return (*this)[tallied_[place]].n_bins(); }
  void classify_columns(Index least_rows);
  void copy_by_row(Index begin, Index end);
  Index pass_width(Index begin, Index end) const;

  const Bin* by_column_;
  Index n_rows_, n_cells_ = 0;
  Binning binning_;
  bool has_unit_hessians_;
  std::vector<std::array<std::uint32_t, kMostBins>> all_counts_;
  std::vector<Index> tallied_, flags_;
  Buffer<Bin> by_row_;         // of the tallied columns
  Buffer<std::uint8_t> bits_;  // by row, set where a flag is in its first bin
};

}  // namespace brisk::tree::boosting::sklearn
