// The tree of Barnes and Hut's method, for a map of up to three axes.
//
// Its shape depends only on the number of points: each cell holds a run of 4, 16, 64, ... of them.
// So it is right for points in any order, and fast if they were sorted not too many moves ago.
#pragma once

#include <vector>

#include "manifold/forces.hpp"

namespace brisk::manifold {

// A map of one axis is a plane in which the second coordinate stays 0.
constexpr Index tree_stride(Index n_axes) { return n_axes == 3 ? 4 : 2; }

// The order that makes those runs compact, by halving each along its widest axis.
std::vector<std::int32_t> compact_order(Job& job, const float* points, Index n_points,
                                        Index n_axes);

class MapTree {
 public:
  // A thread's room for lists of cells.
  struct Scratch {
    Buffer<std::int32_t> waiting, cells;
  };

  // A cell is taken as one point from where it looks narrower than `angle`.
  MapTree(Index n_points, Index n_axes, double angle);

  // Measures all cells anew.
  void fit(Job& job, const float* points);

  // The cells that stand for all points as seen from a box, or for all others from a leaf.
  std::span<const std::int32_t> cells_around(const simd::MapBox& box, Scratch& scratch) const {
    return list(box, -1, scratch);
  }
  std::span<const std::int32_t> cells_around(Index leaf, Scratch& scratch) const {
    return list(boxes_[first_quads_[1] + leaf], leaf, scratch);
  }

  const simd::MapQuad* quads() const { return quads_.data(); }
  const simd::MapTreeKernels& kernels() const;

 private:
  std::span<const std::int32_t> list(const simd::MapBox& box, Index own_leaf,
                                     Scratch& scratch) const;
  template <int Axes>
  void fit_all(Job& job, const float* points);
  template <int Axes>
  void summarize(int level, Index begin, Index end);

  Index n_points_, stride_;
  float reach_per_square_, softness_;
  std::vector<std::int32_t> first_quads_;  // of each level, and then their number
  std::vector<simd::MapQuad> quads_;
  std::vector<simd::MapBox> boxes_;  // around the cells of each quad
  std::vector<float> scatters_;  // of its points: their summed squared distance from their centre
};

}  // namespace brisk::manifold
