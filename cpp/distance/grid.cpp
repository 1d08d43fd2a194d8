#include "distance/grid.hpp"

#include "runtime/random.hpp"

namespace brisk::distance {

Index sample_row(Index i, Index count, Index n_rows) {
  const Index begin = i * n_rows / count, end = (i + 1) * n_rows / count;
  return begin + Random(0, i).below(end - begin);
}

GridRows::GridRows(Index rows, Index cols)
    : rows_(rows),
      cols_(cols),
      values_((rows + kGridTileRows) * stride()),
      norms_(rows + kGridTileRows) {
  std::fill_n(row(rows), kGridTileRows * stride(), 0);
  std::fill_n(&norm(rows), kGridTileRows, 0);
}

GridRows GridRows::sample(Index count) const {
  GridRows result(count, cols_);
  for (Index i = 0; i < count; ++i) {
    const Index pick = sample_row(i, count, rows_);
    std::copy_n(row(pick), stride(), result.row(i));
    result.norm(i) = norm(pick);
  }
  return result;
}

GridPanels::GridPanels(const GridRows& rows) : pairs_(rows.stride() / 2) {
  const simd::GridKernels& kernels = simd::kernels().grid;
  // Narrow panels are slower per lane, but waste fewer.
  const bool narrow =
      4 * round_up(rows.rows(), kernels.lanes) <= 3 * round_up(rows.rows(), kernels.panel_rows);
  width_ = narrow ? kernels.lanes : kernels.panel_rows;
  count_ = ceil_div(rows.rows(), width_);
  values_ = Buffer<std::int16_t>(padded_rows() * 2 * pairs_, 0);
  for (Index i = 0; i < rows.rows(); ++i) {
    std::int16_t* lane = &values_[2 * (i / width_ * width_ * pairs_ + i % width_)];
    put_in_lane(rows.row(i), pairs_, lane, width_);
  }
}

Grid::Grid(const RealMatrix& rows) : centre_(rows.cols) {
  require(rows.rows > 0 && rows.cols <= kMostGridCols, "the rows do not fit a grid");
  std::vector<Index> picks(std::min<Index>(rows.rows, 31));
  std::vector<double> sample(picks.size());
  for (Index i = 0; i < std::ssize(picks); ++i) picks[i] = sample_row(i, picks.size(), rows.rows);
  for (Index j = 0; j < rows.cols; ++j) {
    for (Index i = 0; i < std::ssize(picks); ++i) sample[i] = rows.at(picks[i], j);
    std::nth_element(sample.begin(), sample.begin() + sample.size() / 2, sample.end());
    centre_[j] = sample[sample.size() / 2];
  }

  sample.resize(std::min<Index>(rows.rows, 512));
  for (Index i = 0; i < std::ssize(sample); ++i) {
    sample[i] = squared_distance(centre_.data(), rows, sample_row(i, sample.size(), rows.rows));
  }
  std::sort(sample.begin(), sample.end());
  const double longest = std::sqrt(sample.back());
  const double usual = std::sqrt(sample[sample.size() * 9 / 10]);
  const double radius = usual > 0 ? std::min(1.5 * longest, 16 * usual) : 1.5 * longest;
  // The floor keeps what underflow can hide from a squared length far below one grid unit, and the
  // ceiling puts a row whose squared length overflows outside the ball.
  scale_ = kGridRadius / std::clamp(radius, 1e-150, 1e153);
  // The added unit covers float64 rounding, here and in the direct distance.
  slack_ = std::sqrt(static_cast<double>(rows.cols)) + 1;
  inside_norm_ = static_cast<std::int32_t>((kGridRadius - slack_) * (kGridRadius - slack_));
}

GridRows Grid::quantize(Job& job, const RealMatrix& rows) const {
  GridRows result(rows.rows, rows.cols);
  const auto kernel = simd::kernels().grid.quantize;
  const double cycles = 30.0 + rows.cols;
  job.for_ranges(rows.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      result.row(i)[result.stride() - 1] = 0;
      result.norm(i) = kernel(rows.row(i), rows.is_double, centre_.data(), scale_, kGridRadius,
                              rows.cols, result.row(i));
    }
  });
  return result;
}

}  // namespace brisk::distance
