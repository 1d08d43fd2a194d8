// As Assignment, for sparse rows. Each row keeps a bound on the distance to its own centre and one
// on that to all others (Hamerly), and is looked at again once the centres' steps make them meet.
#pragma once

#include "distance/kmeans/moves.hpp"
#include "distance/kmeans/sparse_centres.hpp"

namespace brisk::distance {

class SparseAssignment {
 public:
  SparseAssignment(const SparseMatrix& rows, Index n_centres, Label* labels)
      : n_rows_(rows.rows), centres_(rows, n_centres), labels_(labels), bounds_(rows.rows) {}

  // Updates the labels and, from the second call on, returns the changes in the rows' order.
  Moves update(Job& job, Matrix<const double> centres);

  // Between two updates, how far each centre has moved.
  void follow(std::span<const double> steps) { steps_.assign(steps.begin(), steps.end()); }

  void relabel(Index row, Label label) {
    labels_[row] = label;
    bounds_[row] = {};
  }

  // The direct squared distance to its centre for each row that has weight and may be among the
  // `count` farthest of those, and zero for the others.
  Buffer<double> farthest_squared(Job& job, const double* weights, Index count) const;

 private:
  Index n_rows_;
  SparseCentres centres_;
  Label* labels_;
  Buffer<SparseCentres::Bounds> bounds_;
  std::vector<double> steps_;  // none before the first update
  MoveLists moves_;
};

}  // namespace brisk::distance
