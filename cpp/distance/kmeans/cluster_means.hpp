// The mean of each cluster, kept up to date from the rows that move.
//
// A cluster sums its rows' offsets from one of its own rows, so a common offset costs no digits and
// a cluster of duplicates has exactly their value. Taking rows out of a sum leaves their rounding
// errors behind, so a cluster is summed afresh once far more has passed through it than it holds,
// or once it has lost that row and drawn together away from it.
#pragma once

#include <utility>
#include <vector>

#include "distance/kmeans/moves.hpp"
#include "runtime/sparse.hpp"

namespace brisk::distance {

class ClusterMeans {
 public:
  // `weights` may be null. Rows of weight zero belong to no cluster.
  ClusterMeans(const Rows& rows, const double* weights, Index n_clusters);

  // `moves` names no row twice. The result depends on its order, but not on the threads.
  void update(Job& job, const Label* labels, Moves moves);

  Index count(Index cluster) const { return tallies_[cluster].count; }
  // Whether its rows have changed since this was last asked.
  bool take_change(Index cluster) { return std::exchange(tallies_[cluster].has_changed, false); }
  void write_mean(Index cluster, double* mean) const;

 private:
  static constexpr Index kNoRow = -1;

  struct alignas(64) Tally {
    Index count = 0;
    double weight = 0;
    double mass = 0;  // the weighted L1 length of its rows' offsets
    double weight_passed = 0;
    double mass_passed = 0;
    bool has_changed = false;

    void add(const Tally& other);
  };

  double weight(Index row) const { return weights_ ? weights_[row] : 1.0; }
  Index count_parts(Index n_items) const;
  bool is_stale(Index cluster, const Label* labels) const;
  // Clears the chosen clusters, and anchors each at its first row. False if none has one.
  bool restart(const Label* labels, const std::vector<char>& is_chosen);

  // visit(item, give) calls give(row, cluster, sign) at most twice. Only open clusters take rows.
  template <class Visit>
  void add_in_parts(Job& job, Index n_items, const std::vector<char>& is_open, Visit visit);
  void add_batch(Index part, const simd::Transfer* batch, Index count);
  double add_sparse(const simd::Transfer& transfer, double* total) const;
  void add_up_parts(Job& job, Index n_parts, const std::vector<char>& is_open);

  Rows rows_;
  const double* weights_;
  Index n_clusters_, stride_;
  std::vector<Index> anchor_rows_;
  Buffer<double> anchors_;  // of dense rows
  // By part and cluster. The first part's are the clusters' own, and the others' are scratch.
  Buffer<double> totals_;
  std::vector<Tally> tallies_;
};

}  // namespace brisk::distance
