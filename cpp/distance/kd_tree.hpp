// A k-d tree for few columns. Nodes split at the median of a sample, and equal values stay on one
// side, so a pile of duplicates ends in a single leaf, of which only the first rows are read.
#pragma once

#include <atomic>

#include "distance/searcher.hpp"
#include "runtime/buffer.hpp"

namespace brisk::distance {

class KdTree : public Searcher {
 public:
  // With more columns a tree prunes nothing, and could grow deep.
  static constexpr Index kMostCols = 32;

  KdTree(Job& job, const RealMatrix& rows, const Measure& measure);

  static bool can_hold(const RealMatrix& rows, const Measure& measure);
  static double build_cycles(const RealMatrix& rows);
  // For rows without structure, which are the tree's worst case.
  static double isotropic_cycles(const RealMatrix& rows, const Measure& measure, Index n_neighbors);
  // Per query, from counting the work on a few of them.
  // It stops once the figure is sure to exceed `rival`.
  double trial_cycles(Job& job, const RealMatrix& queries, const Wanted& wanted,
                      double rival) const;

  const char* name() const override { return "kd_tree"; }
  double cycles(Index n_queries, Index n_neighbors) const override;
  std::pair<Index, Index> block_sizes() const override { return {1, 256}; }
  bool can_split_rows() const override { return false; }
  QueryOrder order(Job& job, const RealMatrix& queries) const override;
  void search(Job& job, const QueryBlock& block) const override;

 private:
  // With the unused lanes of its first and last panels, a leaf fits one kernel call.
  static constexpr Index kLeafRows = 56;
  static constexpr std::int32_t kLeaf = -1;
  static constexpr std::int32_t kDuplicates = -2;

  struct Node {
    double left_max;
    double right_min;
    Index first;  // the left child, with the right one after it; in a leaf, the first position
    std::int32_t column;  // or kLeaf, or kDuplicates
    std::uint32_t count;  // of a leaf's rows
  };
  class Builder;
  template <class Norm>
  class Walk;

  // Without such values, two that differ do so by enough for their square to be in range.
  static bool has_tiny_value(const double* values, Index count) {
    bool found = false;
    for (Index i = 0; i < count; ++i) found |= (values[i] != 0) & (std::abs(values[i]) < 0x1p-400);
    return found;
  }

  // Returns the number of rows read.
  Index walk(const double* query, NeighborSet& set) const;

  RealMatrix rows_;
  Measure measure_;
  Buffer<Node> nodes_;
  Buffer<Index> row_at_;  // by position; each leaf's rows are in increasing order
  Buffer<double> panels_;
  bool may_underflow_;
};

}  // namespace brisk::distance
