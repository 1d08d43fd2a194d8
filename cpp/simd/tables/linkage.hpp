// Plain data only; see simd/kernels.hpp.
#pragma once

#include "simd/kernels.hpp"

namespace brisk::simd {

// A mean, as one of the user's rows and the scaled way from there.
struct AnchoredMean {
  const void* anchor;
  const double* offset;
};

// Some rows of a table whose width is a multiple of eight.
struct ListedPoints {
  const double* values;
  Index width;
  const std::int32_t* listed;
  Index count;
};

constexpr Index kWardTileQueries = 6;

// A query passes a point if the point's base plus their dot product is within the query's limit.
struct WardTile {
  const float* queries;  // kWardTileQueries of them
  Index stride;
  const float* limits;
  const float* panels;  // each holds the bases of `panel_points` points, and then each column
  Index n_panels;
  Index cols;
};

struct LinkageKernels {
  Index panel_points;  // divides 32
  // The squared distance, summed as in ExactKernels and so with the same bits at every level.
  double (*mean_gap)(AnchoredMean a, AnchoredMean b, bool is_double, double scale, Index cols);
  // The squared distance from each point to the box.
  void (*box_gaps)(const ListedPoints& points, const double* low, const double* high, double* out);
  // Writes (point - centre) * unit for each, and its squared length.
  void (*localize)(const ListedPoints& points, const double* centre, double unit, float* out,
                   Index stride, double* norms);
  // The next panel, from `first`, in which a point is passed, or n_panels. Each query gets a mask.
  Index (*next_passed)(const WardTile& tile, Index first, std::uint32_t* masks);
};

}  // namespace brisk::simd
