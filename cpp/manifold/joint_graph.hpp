#pragma once

#include <vector>

#include "manifold/forces.hpp"

namespace brisk::manifold {

// The joint probabilities of neighbours: a matrix plus its transpose, scaled to a total of 1.
class JointGraph {
 public:
  JointGraph(Job& job, const SparseMatrix& affinities);

  simd::MapEdges edges() const;
  Index n_edges() const { return edges_.starts.back(); }
  double negative_entropy() const { return negative_entropy_; }

  // Point i becomes what point former[i] was.
  void renumber(Job& job, std::span<const std::int32_t> former);

 private:
  struct Edges {
    std::vector<Index> starts;
    Buffer<std::uint16_t> narrow_others, codes;
    Buffer<std::uint32_t> wide_others;

    bool is_narrow() const { return std::ssize(starts) - 1 <= 1 << 16; }
    void make_room();
  };

  Edges edges_, spare_;
  std::int32_t least_bits_ = 0;
  double negative_entropy_ = 0;
};

}  // namespace brisk::manifold
