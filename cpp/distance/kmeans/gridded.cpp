#include "distance/kmeans/gridded.hpp"

namespace brisk::distance {
namespace {

// An unused lane scores worse than any centre, and adding a row's norm to that does not overflow.
constexpr std::int32_t kUnusedLaneNorm = 1'610'000'000;

// Rows this narrow are put on the grid several at a time.
GridRows quantize_narrow(Job& job, const Grid& grid, const RealMatrix& rows) {
  // Over so long a distance the slack leaves the scale right to rounding.
  const double scale = (grid.reach(0x1p510) - grid.slack()) * 0x1p-510;
  const simd::GridMap map{grid.centre().data(), scale, kGridRadius};
  GridRows result(rows.rows, rows.cols);
  const double cycles = 6 + 2.0 * rows.cols;
  job.for_ranges(rows.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    kmeans_kernels().quantize_narrow(view_of(rows.slice(begin, end)), end - begin, map,
                                     result.row(begin), &result.norm(begin));
    for (Index i = begin; i < end; ++i) {
      if (result.norm(i) >= 0) continue;
      result.norm(i) = simd::kernels().grid.quantize(rows.row(i), rows.is_double, map.centre, scale,
                                                     map.radius, rows.cols, result.row(i));
    }
  });
  return result;
}

}  // namespace

GriddedRows::GriddedRows(Job& job, const RealMatrix& real_rows, bool use_grid) : real(real_rows) {
  if (!use_grid || real.cols > kMostGridCols) return;
  grid.emplace(real);
  quantized = real.cols <= simd::kWidestStripRow ? quantize_narrow(job, *grid, real)
                                                 : grid->quantize(job, real);
}

GriddedCentres::GriddedCentres(Job& job, const std::optional<Grid>& grid,
                               Matrix<const double> real_centres)
    : real(real_centres) {
  if (!grid) return;
  quantized = grid->quantize(job, RealMatrix::of(real.data, real.rows, real.cols));
  inside_norm = grid->inside_norm();
  panels = GridPanels(quantized);
  lane_norms.assign(panels.padded_rows(), kUnusedLaneNorm);
  lead_offsets.assign(count() + kGridTileRows, simd::kLowestLeadScore);
  for (Index c = 0; c < count(); ++c) {
    lane_norms[c] = quantized.norm(c);
    are_all_inside &= is_inside(static_cast<Label>(c));
    lead_offsets[c] = filter_offset(quantized.norm(c));
  }
}

std::vector<std::uint16_t> GriddedCentres::drifts_from(const GriddedCentres& before) const {
  std::vector<std::uint16_t> drifts(count());
  for (Index c = 0; c < count(); ++c) {
    const std::int32_t squared = quantized.squared_distance(c, before.quantized, c);
    drifts[c] = squared == 0 ? 0 : static_cast<std::uint16_t>(root_above(squared));
  }
  return drifts;
}

}  // namespace brisk::distance
