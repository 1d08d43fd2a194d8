#include "distance/kmeans/gridded.hpp"

namespace brisk::distance {
namespace {

// An unused lane scores worse than any centre, and adding a row's norm to that does not overflow.
constexpr std::int32_t kUnusedLaneNorm = 1'610'000'000;

}  // namespace

GriddedRows::GriddedRows(Job& job, const RealMatrix& real_rows, bool use_grid) : real(real_rows) {
  if (!use_grid || real.cols > kMostGridCols) return;
  grid.emplace(real);
  quantized = grid->quantize(job, real);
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
