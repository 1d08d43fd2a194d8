// Euclidean filters work on rows rounded to a 16-bit grid, where squared distances are exact 32-bit
// integers. A row is centred, scaled, pulled in to a ball if it lies outside, and rounded. Pulling
// in never lengthens a distance, and rounding moves a point by at most sqrt(cols) / 2, so
//
//     grid distance <= scale * true distance + slack        for all rows, and
//     grid distance >= scale * true distance - slack        for rows inside the ball.
//
// The centre and the scale decide only how sharp the filter is, never whether it is right.
// docs/exactness.md has the whole argument.
#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

#include "distance/exact.hpp"
#include "runtime/buffer.hpp"

namespace brisk::distance {

using simd::kGridTileRows;

// Up to this many columns, rounded rows are at most 23,150 long, and twice that squared fits int32.
constexpr Index kMostGridCols = 1 << 16;
constexpr double kGridRadius = 23000;
// Longer than any grid distance, and small enough to square.
constexpr double kBeyondGrid = 46340;

// Rows on the grid with their squared lengths, followed by one tile of zero rows.
class GridRows {
 public:
  GridRows() = default;
  GridRows(Index rows, Index cols);

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  Index stride() const { return round_up(cols_, 2); }
  std::int16_t* row(Index i) { return &values_[i * stride()]; }
  const std::int16_t* row(Index i) const { return &values_[i * stride()]; }
  std::int32_t& norm(Index i) { return norms_[i]; }
  std::int32_t norm(Index i) const { return norms_[i]; }
  Matrix<const std::int16_t> values() const { return {values_.data(), rows_, stride()}; }
  const std::int32_t* norms() const { return norms_.data(); }

  GridRows sample(Index count) const;

  std::int32_t squared_distance(Index i, const GridRows& other, Index j) const {
    return norm(i) + other.norm(j) - 2 * simd::kernels().grid.dot(row(i), other.row(j), cols_);
  }

 private:
  Index rows_ = 0;
  Index cols_ = 0;
  Buffer<std::int16_t> values_;
  Buffer<std::int32_t> norms_;
};

// What the filter kernel spends on one pair of rows, and what it adds to their dot product.
inline double filter_cycles(Index cols) {
  return cols / simd::kernels().grid.products_per_cycle + 0.12;
}
inline std::int32_t filter_offset(std::int32_t norm) { return -(norm / 2); }

inline void put_in_lane(const std::int16_t* row, Index pairs, std::int16_t* lane, Index width) {
  for (Index pair = 0; pair < pairs; ++pair)
    std::memcpy(lane + 2 * pair * width, row + 2 * pair, 4);
}

// A few grid rows laid side by side, one to a vector lane, and padded with zero rows.
class GridPanels {
 public:
  GridPanels() = default;
  explicit GridPanels(const GridRows& rows);

  Index count() const { return count_; }
  Index width() const { return width_; }
  Index padded_rows() const { return count_ * width_; }
  simd::GridPanel panel(Index i) const {
    return {&values_[i * 2 * width_ * pairs_], width_, pairs_};
  }

 private:
  Index count_ = 0;
  Index width_ = 0;
  Index pairs_ = 0;
  Buffer<std::int16_t> values_;
};

class Grid {
 public:
  // Fitted to a sample, so that it costs little and a few outliers do not coarsen it.
  explicit Grid(const RealMatrix& rows);

  GridRows quantize(Job& job, const RealMatrix& rows) const;

  const std::vector<double>& centre() const { return centre_; }
  double slack() const { return slack_; }

  // Rows at most `distance` apart are at most this far apart on the grid.
  double reach(double distance) const { return scale_ * distance + slack_; }

  // True only for a row that was not pulled in.
  bool is_inside(std::int32_t norm) const { return norm < inside_norm_; }
  std::int32_t inside_norm() const { return inside_norm_; }

 private:
  std::vector<double> centre_;
  double scale_;
  double slack_;
  std::int32_t inside_norm_;
};

// The least whole number that no squared grid distance within `reach` exceeds.
inline std::int32_t squared_reach(double reach) {
  reach = std::min(reach, kBeyondGrid);
  return static_cast<std::int32_t>(reach * reach) + 1;
}

// An upper bound on |a|^2 + |b|^2 - 2 a.b becomes a lower bound on a.b - floor(|a|^2 / 2).
inline std::int32_t score_threshold(std::int32_t query_norm, double reach) {
  return static_cast<std::int32_t>(((std::int64_t{query_norm} - squared_reach(reach)) >> 1) - 1);
}

// The i-th of `count` rows spread over `n_rows`, with a jitter against periodic data.
Index sample_row(Index i, Index count, Index n_rows);

}  // namespace brisk::distance
