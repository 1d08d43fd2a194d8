// The exact minimum spanning tree of a table's rows, in memory linear in them.
#pragma once

#include "density/hierarchy.hpp"
#include "density/space.hpp"

namespace brisk::density {

class SpanningTree {
 public:
  // Finds each row's nearest rows, and advances the job by one for each row. The rows must be
  // finite, and must outlive it unchanged.
  SpanningTree(Job& job, const Rows& rows, simd::Metric metric, Index min_samples = 1,
               Index least_listed = 0);

  // Each row's distance to its `min_samples`-th nearest row, itself being the first.
  const std::vector<double>& core_distances() const { return core_distances_; }

  // Writes each row's nearest rows, for any count up to `least_listed`.
  void copy_nearest(Matrix<double> distances, Matrix<Index> rows) const;

  // The tree under the weights max(distance(a, b), cores[a], cores[b]), or with null cores under
  // the distances. The edges come lightest first, and are the same on any number of threads.
  // Advances the job by one for each.
  std::vector<Edge> edges(Job& job, const double* cores = nullptr) const;

 private:
  class Forest;

  std::unique_ptr<Space> space_;
  std::vector<double> core_distances_;
  // For each position, the positions of its nearest rows and their distances.
  Index n_listed_;
  Buffer<Item> listed_;
  Buffer<double> distances_;
};

}  // namespace brisk::density
