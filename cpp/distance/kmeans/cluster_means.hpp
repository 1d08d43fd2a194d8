// The mean of each cluster, kept up to date from the rows that move.
//
// A cluster sums its rows' offsets from one of its own rows, so a common offset costs no digits and
// a cluster of duplicates has exactly their value. Taking rows out of a sum leaves their rounding
// errors behind, so a cluster is summed afresh once far more has passed through it than it holds,
// or once it has lost that row and drawn together away from it.
#pragma once

#include <utility>
#include <vector>

#include "distance/kmeans/assignment.hpp"
#include "runtime/sparse.hpp"

namespace brisk::distance {

class ClusterMeans {
 public:
  // `weights` may be null. Rows of weight zero belong to no cluster.
  ClusterMeans(const Rows& rows, const double* weights, Index n_clusters);

  // Each cluster takes its rows in the order of `moves`, on one thread.
  void update(Job& job, const Label* labels, const std::vector<Move>& moves);

  Index count(Index cluster) const { return clusters_[cluster].count; }
  // Whether its rows have changed since this was last asked.
  bool take_change(Index cluster) { return std::exchange(clusters_[cluster].has_changed, false); }
  void write_mean(Index cluster, double* mean) const;

 private:
  struct alignas(64) Cluster {
    Index count = 0;
    Index anchor_row = -1;
    double weight = 0;
    double mass = 0;  // the weighted L1 length of its rows' offsets
    double weight_passed = 0;
    double mass_passed = 0;
    bool is_stale = true;
    bool has_changed = true;
    bool holds_anchor = false;
    std::vector<Index> changes;  // a row that joins, or ~row that leaves
  };

  double weight(Index row) const { return weights_ ? weights_[row] : 1.0; }
  void apply_changes(Job& job, Index n_changes);
  double add_offset(Index cluster, Index row, double factor);

  Rows rows_;
  const double* weights_;
  Index stride_;
  std::vector<Cluster> clusters_;
  Buffer<double> anchors_;  // of dense rows
  Buffer<double> totals_;
};

}  // namespace brisk::distance
