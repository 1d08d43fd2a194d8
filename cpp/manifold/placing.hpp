// Placing further rows on a finished map, each as if it were the only one.
#pragma once

#include <optional>

#include "manifold/map_tree.hpp"

namespace brisk::manifold {

class Placer {
 public:
  Placer(Job& job, Matrix<const float> map);

  Index n_axes() const { return n_axes_; }

  // For each row of neighbours and their probabilities p, finds a place at which the divergence of
  // the map's similarities from p is locally least.
  void place(Job& job, Matrix<const Index> neighbors, const float* probabilities, float* out) const;

 private:
  class Walker;

  Index n_points_, n_axes_;
  std::vector<float> map_;
  std::optional<MapTree> tree_;  // for up to three axes
};

}  // namespace brisk::manifold
