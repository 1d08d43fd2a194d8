// Rows and centres in the two forms that k-means needs: as they are, and on the rows' grid.
#pragma once

#include <optional>
#include <vector>

#include "distance/grid.hpp"
#include "simd/tables/kmeans.hpp"

namespace brisk::distance {

using Label = std::int32_t;
// A whole number of grid units. Bounds are kept in these, so they gather no rounding error.
using Length = std::int32_t;

inline const simd::KMeansKernels& kmeans_kernels() { return *simd::kernels().kmeans; }

inline simd::RealView view_of(const RealMatrix& rows) {
  return {rows.data, rows.cols, rows.is_double};
}
inline simd::GridView view_of(const GridRows& rows) {
  return {rows.row(0), rows.norms(), rows.stride()};
}

// Whole numbers on either side of a square root.
inline Length root_above(std::int32_t squared) {
  return static_cast<Length>(std::sqrt(static_cast<float>(squared)) + 1.01f);
}
inline Length root_below(std::int32_t squared) {
  return static_cast<Length>(std::sqrt(static_cast<float>(squared)) - 0.01f);
}

// There is no grid if the rows are too wide for one.
struct GriddedRows {
  GriddedRows(Job& job, const RealMatrix& real_rows, bool use_grid = true);

  RealMatrix real;
  std::optional<Grid> grid;
  GridRows quantized;
};

// Without a grid, only `real` is filled.
struct GriddedCentres {
  GriddedCentres() = default;
  GriddedCentres(Job& job, const std::optional<Grid>& grid, Matrix<const double> real_centres);

  Index count() const { return real.rows; }
  // False if the centre may have been pulled in, and so seems nearer on the grid than it is.
  bool is_inside(Label centre) const { return lane_norms[centre] < inside_norm; }
  // How far each centre lies on the grid from where it was, rounded up.
  std::vector<std::uint16_t> drifts_from(const GriddedCentres& before) const;

  Matrix<const double> real;
  GridRows quantized;
  std::int32_t inside_norm = 0;
  bool are_all_inside = true;
  // What the `scores` kernel reads, and what `find_leads` does.
  GridPanels panels;
  std::vector<std::int32_t> lane_norms;
  std::vector<std::int32_t> lead_offsets;
};

}  // namespace brisk::distance
