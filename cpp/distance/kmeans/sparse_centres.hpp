// Measures sparse rows against dense centres, in time that follows the rows' entries.
//
// The direct distance reads every entry of a centre, so it is the last of three steps:
//   1. |x|^2 - 2x.c + |c|^2 for all centres at once, which cancels
//   2. the squared differences in the row's columns, plus the rest of |c|^2, which is found in
//      twice the precision, so that a column with a large offset costs no digits
//   3. the direct distance
// The first two come with proven margins, so the nearest centre is always that of the third.
#pragma once

#include <memory>
#include <mutex>
#include <span>

#include "distance/kmeans/gridded.hpp"
#include "distance/sparse/compact_rows.hpp"
#include "runtime/wide_sum.hpp"

namespace brisk::distance {

class SparseCentres {
 public:
  // The direct squared distance is within `margin` of `squared`, unless either is NaN.
  struct Estimate {
    double squared;
    double margin;
    bool is_precise;  // nothing has cancelled
  };

  // On the true distance from a row to its nearest centre, and on that to every other.
  struct Bounds {
    double own = kInfinity;
    double others = 0;
  };

  SparseCentres(const SparseMatrix& rows, Index n_centres);

  // Call this first. Given `steps`, the centres whose step is zero are as they were.
  void set(Job& job, Matrix<const double> centres, std::span<const double> steps = {});

  // Or this, which is enough for single pairs of a row and a centre.
  void set_without_products(Matrix<const double> centres);

  // The room that `scores` needs, and about what a row costs in the next two.
  Index n_scores() const { return stride_ + simd::kSparsePadding; }
  double cycles_per_row() const;

  // The first of equals. A good guess saves time.
  Label nearest(Index row, Label guess, double* scores, Bounds& bounds) const;

  // Writes the distance to each centre, to rounding.
  void distances(Index row, double* scores, double* out) const;

  double error_share() const { return share_; }
  Estimate estimate(Index row, Label centre) const;
  double direct_squared(Index row, Label centre) const;
  Index entries(Label centre) const { return std::ssize(detail(centre).values); }

 private:
  struct LongSum : WideSum {
    double spill = 0;  // the magnitudes that went into `low`, which bound its error

    void add(double term);
  };
  // What only steps 2 and 3 need of a centre. It is made on first use.
  struct Detail {
    std::once_flag is_made;
    std::vector<std::int32_t> columns;
    std::vector<double> values;
    LongSum squares;

    SparseRow row() const { return {columns.data(), values.data(), std::ssize(values)}; }
  };

  void prepare_rows(Job& job);
  Index table_rows() const { return compact_ ? compact_->view().cols : rows_.cols; }
  const Detail& detail(Label centre) const;
  bool can_filter(Index row) const { return row_norms_[row] + largest_norm_ < kMostFilteredSum; }
  void write_products(Index row, double* scores) const;
  Label nearest_within(Index row, double limit, double* scores) const;
  double direct_distance(Index row, Label centre) const;

  SparseRows rows_;
  SparseMatrix matrix_;
  std::optional<CompactRows> compact_;
  Measure measure_;
  Index stride_;
  // Of the sums that an estimate is made of, its error and the direct distance's are within this.
  double share_;
  Buffer<double> row_norms_;       // squared
  std::vector<double> norms_;      // squared
  std::vector<double> low_norms_;  // less their margins, and infinite up to the stride
  double largest_norm_ = 0;
  Matrix<const double> centres_;
  Buffer<double> table_;  // -2 times the centres, side by side, for each (compact) column
  std::vector<std::unique_ptr<Detail>> details_;
};

// out[row][centre] = their distance, to rounding.
void centre_distances(Job& job, const SparseMatrix& rows, Matrix<const double> centres,
                      double* out);

}  // namespace brisk::distance
