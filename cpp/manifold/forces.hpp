// The two forces of t-SNE, in the terms of simd/tables/manifold.hpp. Neighbours pull on a point
// with the sum of p t (y - other), and all points push it with the sum of w t (y - other).
#pragma once

#include <cmath>
#include <memory>
#include <span>

#include "runtime/sparse.hpp"
#include "simd/tables/manifold.hpp"

namespace brisk::manifold {

// Cells are named by 32-bit offsets.
constexpr Index kMostPoints = 200'000'000;
// Within this, squared distances are far from overflowing float32.
constexpr float kFarthestCoordinate = 1e15f;

constexpr Index degrees_of_freedom(Index n_axes) { return std::max<Index>(n_axes - 1, 1); }

inline simd::MapSums total_of(std::span<const simd::MapSums> parts) {
  simd::MapSums total;
  for (const simd::MapSums& part : parts) {
    total.similarity += part.similarity;
    total.strain += part.strain;
  }
  return total;
}

// Arrays of points have room for a multiple of `kLeafPoints`, and hold zeros where nothing belongs.
class Forces {
 public:
  virtual ~Forces() = default;

  // The floats that a point takes.
  virtual Index stride() const = 0;

  // The sum of p log p.
  virtual double negative_entropy() const = 0;

  // May renumber the points, which the caller must then do too: the result holds the former number
  // of each, or is empty.
  virtual std::span<const std::int32_t> rearrange(Job&, const float*) { return {}; }

  virtual simd::MapSums evaluate(Job& job, const float* points, bool wants_strain, float* pull,
                                 float* push) = 0;
};

struct ForceLaw {
  Index n_axes;
  bool is_steep;
  double angle;  // for the tree
};

// Both take a square matrix, add its transpose, drop the diagonal and scale the total to 1.
std::unique_ptr<Forces> exact_forces(Job& job, const RealMatrix& affinities, ForceLaw law);
std::unique_ptr<Forces> tree_forces(Job& job, const SparseMatrix& affinities, ForceLaw law);

}  // namespace brisk::manifold
