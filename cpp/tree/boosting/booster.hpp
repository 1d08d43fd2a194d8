// Gradient boosting, one round at a time, so that the caller can validate and stop.
#pragma once

#include <optional>

#include "tree/boosting/leafwise.hpp"
#include "tree/boosting/objective.hpp"

namespace brisk::tree::boosting {

class Booster {
 public:
  // `scores` are laid out as the objective reads them, and each round adds its trees to them.
  Booster(Job& job, Bins bins, const Objective& objective, const Limits& limits, double* scores);

  // One tree for each score.
  std::vector<Tree> add_round(Job& job, double rate, std::uint64_t seed);

  // Of the present scores, weighted and summed.
  double loss() const { return loss_; }

 private:
  Tree add_tree(Job& job, LeafwiseGrower& grower, Index k, double rate, std::uint64_t seed);

  Bins bins_;
  Objective objective_;
  Limits limits_;
  double* scores_;
  Buffer<Derivatives> derivatives_;
  std::vector<Derivatives> largest_;
  std::vector<std::optional<LeafwiseGrower>> growers_;
  double loss_;
};

}  // namespace brisk::tree::boosting
