// Scores wide rows against triangular factors a few columns at a time.
//
// A score only falls as columns are added. So once a row's score in one component is known in full,
// the others can be given up as soon as they lie far enough below it. The component to finish
// first is guessed from the first stage; a wrong guess costs time and changes no result.
#pragma once

#include <vector>

#include "density/mixture/block.hpp"
#include "runtime/job.hpp"

namespace brisk::mixture {

// A component whose factor is packed for the kernels.
struct PackedGaussian {
  const double* mean;
  const double* factor;
  double base;  // the score at the mean
  double log_weight;
};

class Stages {
 public:
  // Below this, moving the remaining rows together costs about what it saves.
  static constexpr Index kFewestCols = 40;

  Stages(std::vector<PackedGaussian> components, Index cols);

  // See Gaussians::score.
  void score(Job& job, Block& block, double negligible) const;

 private:
  // Completes the wanted rows' scores in a component, or gives them up, and raises `highest`.
  void finish(Block& block, Index component, const bool* is_wanted, double margin,
              double* highest) const;

  std::vector<PackedGaussian> components_;
  std::vector<Index> ends_;  // of the stages' columns
  // What the columns after the first stage add to each component's base.
  std::vector<double> later_determinants_;
};

}  // namespace brisk::mixture
