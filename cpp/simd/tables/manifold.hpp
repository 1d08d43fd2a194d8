// The kernels of t-SNE. Plain data only; see simd/kernels.hpp.
//
// On a map of D axes, with f = max(D - 1, 1) degrees of freedom, two points at distance d have the
// closeness t = 1 / (1 + d^2 / f) and the similarity w = t^((f + 1) / 2). In the gradient both
// forces have the factor t. "Steep" forces, which are scikit-learn's, have w in its place.
#pragma once

#include <cstddef>

#include "simd/kernels.hpp"

namespace brisk::simd {

// The points that share one list of cells. They are the points of four quads.
constexpr Index kLeafPoints = 16;

// Four cells of a map's tree, side by side. A cell is a point, or stands for another quad.
struct alignas(16) MapQuad {
  float centre[3][4];
  float mass[4];
  float base[4];   // takes the place of the 1 in t, to allow for the spread of the cell
  float reach[4];  // the least squared distance from which the cell may be taken as one point
  std::int32_t first_inner;  // the quad that the first cell stands for
  std::uint32_t present;     // a bit for each cell; the others have no mass and no reach
};

// A cell is named by the offset of its first coordinate, in floats from the first quad.
constexpr std::int32_t kQuadFloats = sizeof(MapQuad) / sizeof(float);
constexpr int kMassOffset = offsetof(MapQuad, mass) / sizeof(float);
constexpr int kBaseOffset = offsetof(MapQuad, base) / sizeof(float);

struct MapBox {
  float low[4], high[4];
};

// Level 0 holds the points. Cell c of a level stands for quad c of the level below.
struct MapLevels {
  const MapQuad* quads;
  const std::int32_t* first_quads;  // of each level
  int count;
};

// Following edges is bound by memory, so a probability is kept in 16 bits: the float whose bits are
// `least_bits` + (code << kCodeShift). That is within 1 part in 4,096 over a range of 2^32.
constexpr int kCodeShift = 12;

// So many edges follow the last row, for the kernel to fetch ahead.
constexpr Index kEdgesAhead = 512;

// Rows of joint probabilities, each padded to a multiple of `lanes` with edges to its own point.
struct MapEdges {
  const Index* starts;
  const void* others;  // uint16 if `is_narrow`, else uint32
  bool is_narrow;
  const std::uint16_t* codes;
  std::int32_t least_bits;
};

// The kernels for maps of two or of three axes. A point takes two floats or four.
struct MapTreeKernels {
  // Lists the cells that stand for all points as seen from a box, without those of `own_leaf`
  // unless that is -1. Each array needs room for all cells and four more.
  Index (*list_cells)(const MapLevels& tree, const MapBox& box, Index own_leaf,
                      std::int32_t* waiting, std::int32_t* cells);
  // Writes the sums of w t (y - other) for a leaf's points, and returns their total of w.
  float (*repel)(const MapQuad* quads, Index leaf, const std::int32_t* cells, Index n_cells,
                 float* push);
  // Writes the sums of p t (y - other). Returns the total of -p log t, if that is wanted.
  double (*attract)(const MapEdges& edges, const float* points, Index begin, Index end,
                    bool wants_strain, float* pull);
};

// A map with each axis in a row of its own, padded to a multiple of `lanes`.
struct MapAxes {
  const float* values;
  Index n_axes;
  Index n_points;
  Index stride;
  bool is_steep;
};

struct MapSums {
  double similarity = 0;
  double strain = 0;
};

// The gradient is pull_factor * pull - push_factor * push.
struct MapStep {
  const float* pull;
  const float* push;
  float pull_factor, push_factor, momentum, rate;
  float* points;
  float* velocity;
  float* gains;
};

struct ManifoldKernels {
  Index lanes;
  MapTreeKernels plane, space, steep_space;
  // Both forces on one point from all others. `scratch` holds two padded rows.
  MapSums (*all_pairs)(const MapAxes& map, const float* weights, Index point, bool wants_strain,
                       float* scratch, float* pull, float* push);
  // Moves whole vectors of coordinates. Returns the squared length of the gradient times its gains.
  double (*step)(const MapStep& step, Index begin, Index end);
  // Lists each j for which bases[j] - 2 * products[j] <= limit. It reads whole vectors.
  Index (*list_within)(const float* products, const float* bases, Index count, float limit,
                       std::int32_t* listed);
};

}  // namespace brisk::simd
