// Gradient boosting with exact splits, a round at a time.
//
// Rows that are out of bag or held out stay in the table without weight, so one ranking serves
// every draw, and their scores are kept up with the others'.
#pragma once

#include "tree/gradient/growers.hpp"
#include "tree/gradient/leaf_rows.hpp"
#include "tree/gradient/residuals.hpp"

namespace brisk::tree::gradient {

class Booster {
 public:
  Booster(const Problem& problem, GrowTree grow, LeafRows leaf_rows);

  // Grows a tree for each score, and adds `rate` times its values to the scores. The residuals must
  // have been measured since the last round.
  std::vector<Tree> add_round(Job& job, double rate, const std::uint64_t* seeds,
                              const std::uint8_t* roles);

  Residuals residuals;

 private:
  // Null if all are 1.
  const double* weights_in_bag(Job& job, const std::uint8_t* roles);

  Problem problem_;
  GrowTree grow_;
  LeafRows leaf_rows_;
  std::vector<double> weights_;
};

}  // namespace brisk::tree::gradient
