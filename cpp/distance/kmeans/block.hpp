// One block of a table that is spread over many machines, with its bounds from step to step.
//
// Every result depends only on the arguments, and never on the calls before. So a block that is
// made afresh, on another machine, gives the same bits.
#pragma once

#include "distance/kmeans/assignment.hpp"
#include "distance/kmeans/prepared_rows.hpp"

namespace brisk::distance {

// What is summed for each cluster beside its rows' offsets from its anchor. Rows that leave count
// against the first three, and towards the last two.
enum Tally { kCount, kWeight, kSquares, kWeightPassed, kSquaresPassed, kTallies };

// Each has a row for each cluster.
struct ClusterSums {
  Matrix<double> anchors, offsets, tallies;
};

class ClusteredBlock {
 public:
  // `weights` may be null. Rows of weight zero are in no sum.
  ClusteredBlock(Job& job, const Rows& dense_rows, const double* weights);

  // Each row's nearest centre, until the next call.
  const Label* labels(Job& job, Matrix<const double> centres);

  // The same for centres that no later ones will resemble. It neither uses nor changes the bounds.
  void label_once(Job& job, Matrix<const double> centres, Label* out) const;

  void measure(Job& job, Matrix<const double> centres, const Label* labels, double* squared) const;

  // Each cluster's anchor is its first row.
  void sum_clusters(Job& job, const Label* labels, const ClusterSums& out) const;

  // The rows that change their cluster between two sets of centres. The later are the anchors.
  void sum_changes(Job& job, Matrix<const double> before, Matrix<const double> after,
                   const ClusterSums& out);

 private:
  double weight(Index row) const { return weights_ ? weights_[row] : 1.0; }
  void add(Index row, Label cluster, int sign, const ClusterSums& out) const;
  void for_clusters(Job& job, Index n_rows, const ClusterSums& out,
                    Callback<Index, Index> body) const;

  PreparedRows rows_;
  const double* weights_;
  std::optional<Assignment> assignment_;
  std::vector<double> centres_;  // those of labels_; empty if there are none
  Buffer<Label> labels_, earlier_labels_;
};

}  // namespace brisk::distance
