#pragma once

#include <vector>

#include "runtime/buffer.hpp"
#include "runtime/job.hpp"
#include "simd/tables/donors.hpp"

namespace brisk::distance {

using simd::kDonorPanelRows;

// Rows with NaN for missing values, centred, scaled and rounded to float32. They only filter: a
// donor that they let through is measured in the rows themselves, which this views.
class DonorPanels {
 public:
  DonorPanels(Job& job, const RealMatrix& rows);

  const RealMatrix& rows() const { return rows_; }
  Index count() const { return ceil_div(rows_.rows, kDonorPanelRows); }
  const float* values() const { return values_.data(); }
  const std::int32_t* counts() const { return counts_.data(); }
  bool has(Index row, Index col) const {
    return values_[place(row, col)] == values_[place(row, col)];
  }

  // Any present value as the panels would hold it. One that is far out is pulled in, which can
  // only make it seem nearer.
  float rounded(double value, Index col) const;

  // The panels give a mean squared difference below this for every donor whose true one is at most
  // the square of `reach`. `largest` is the greatest magnitude among the query's rounded values.
  float limit(double reach, float largest) const;

 private:
  Index place(Index row, Index col) const {
    const Index lane = row % kDonorPanelRows;
    return (row - lane) * rows_.cols + col * kDonorPanelRows + lane;
  }
  void find_centre();
  void find_scale(Job& job);

  RealMatrix rows_;
  std::vector<double> centre_;
  double growth_;  // the most by which rounding can multiply a mean square
  double scale_ = 1;
  Buffer<float> values_;
  Buffer<std::int32_t> counts_;  // of each row's present values
};

// Differences of values within this bound, and their weighted means, do not overflow.
inline void require_measurable(double magnitude) {
  require(magnitude <= 1e300, "X holds values beyond 1e300, too large for distances. Rescale it.");
}

}  // namespace brisk::distance
