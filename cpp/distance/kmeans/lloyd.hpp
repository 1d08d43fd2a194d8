// Lloyd's iteration: move each centre to the mean of the rows nearest to it, refill the clusters
// that fall empty, and stop once the centres have settled. It never sees a row, so the same loop
// serves rows in memory (kmeans.hpp) and rows that are spread over many machines.
#pragma once

#include <span>
#include <vector>

#include "distance/kmeans/gridded.hpp"

namespace brisk::distance {

// Rows of weight zero do not count. A mean is read only if its cluster has rows and is marked as
// changed. The loop then takes the mark off.
struct Clusters {
  std::vector<Index> counts;
  std::vector<double> means;  // laid out as the centres
  std::vector<char> has_changed;
};

struct Member {
  Index row;
  Label cluster;
};

// The passes over the rows.
class ClusterPasses {
 public:
  virtual ~ClusterPasses() = default;

  // Gives each row to its nearest centre. The other two follow this, with the same centres.
  virtual void assign(Matrix<const double> centres, Clusters& out) = 0;

  // The rows that lie farthest from their centres, in that order and the first of equals, up to as
  // many as there are centres. None has weight zero, or lies on its centre.
  virtual std::vector<Member> farthest(Matrix<const double> centres) = 0;

  // Gives some rows to other clusters.
  virtual void reassign(Matrix<const double> centres, std::span<const Member> changes,
                        Clusters& out) = 0;

  // Learns how far each centre has moved since the last assign().
  virtual void follow(std::span<const double> /*steps*/) {}
};

struct LloydSettings {
  Index max_iterations;
  double tolerance;
  double mean_variance;    // of the columns
  bool spherical;          // centres are scaled to length one
  bool minds_gaps = true;  // the tolerance also applies to the gaps between centres
};

struct LloydOutcome {
  Index iterations = 0;
  // False if the last assign() gave every row to the nearest of the final centres.
  bool needs_assigning = true;
};

// Moves `centres` from their start.
LloydOutcome run_lloyd(Job& job, ClusterPasses& passes, const LloydSettings& settings,
                       Matrix<double> centres);

}  // namespace brisk::distance
