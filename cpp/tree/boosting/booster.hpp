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
  std::vector<Tree> add_round(Job& job, double rate, std::uint64_t seed, Index round);

  // Of the present scores, weighted and summed.
  double loss() const { return loss_; }

 private:
  Tree grow(Job& job, LeafwiseGrower& grower, Index k, std::uint64_t seed, Index round);
  Tree add_tree(Job& job, Tree tree, const LeafwiseGrower& grower, double rate, double* scores);
  void add_to_scores(Job& job, Tree& tree, std::span<const Index> leaves,
                     const LeafwiseGrower& grower, double* scores) const;
  void try_central_tree(Job& job, std::vector<double> scores, Tree& kept, double rate,
                        std::uint64_t seed, Index round);

  Bins bins_;
  Objective objective_;
  Limits limits_;
  double* scores_;
  Buffer<Derivatives> derivatives_;
  std::vector<Derivatives> largest_;
  std::vector<std::optional<LeafwiseGrower>> growers_;
  std::optional<LeafwiseGrower> central_grower_;
  double loss_;
};

}  // namespace brisk::tree::boosting
