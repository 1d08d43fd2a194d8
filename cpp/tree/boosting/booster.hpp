// Gradient boosting, one round at a time, so that the caller can validate and stop.
#pragma once

#include <optional>

#include "tree/boosting/leafwise.hpp"
#include "tree/boosting/objective.hpp"

namespace brisk::tree::boosting {

struct Settings {
  Limits limits;
  double subsample;  // the share of the rows that each round draws
  // See Constraints.
  std::vector<std::int8_t> trends;
  std::vector<std::vector<Index>> groups;
  Index most_combined;
  bool tracks_loss;
  std::vector<double> baseline;  // of classes, the scores before the first tree of the first fit
};

class Booster {
 public:
  // `scores` are laid out as the objective reads them, and each round adds its trees to them.
  Booster(Job& job, const Bins& bins, const Objective& objective, const Settings& settings,
          double* scores);
  Booster(const Booster&) = delete;

  // How many threads a round is worth.
  int threads_worth_having() const;

  // One tree for each score.
  std::vector<Tree> add_round(Job& job, double rate, std::uint64_t seed, Index round);

  // Of the present scores, weighted and summed, if it is tracked.
  double loss() const { return loss_; }

 private:
  double tree_cycles() const;
  void differentiate(Job& job);
  void draw_rows(std::uint64_t seed);
  Tree grow(Job& job, LeafwiseGrower& grower, Index k, std::uint64_t seed, Index round);
  Tree add_tree(Job& job, Tree tree, const LeafwiseGrower& grower, double rate, double* scores);
  void renew_values(Job& job, Tree& tree, const LeafwiseGrower& grower, const double* scores) const;
  void add_to_scores(Job& job, Tree& tree, const LeafwiseGrower& grower, double* scores) const;
  void try_central_tree(Job& job, std::vector<double> scores, Tree& kept, double rate,
                        std::uint64_t seed, Index round);

  Limits limits_;
  int threads_;
  bool tracks_loss_;
  Stripes stripes_;
  Constraints constraints_;
  std::vector<Rarity> rarities_;
  Objective objective_;
  std::vector<double> least_curvatures_;  // for each score
  double* scores_;
  Buffer<Derivatives> derivatives_;
  std::vector<Masses> masses_;
  std::vector<RowIndex> drawn_, left_out_;
  std::vector<std::optional<LeafwiseGrower>> growers_;
  std::optional<LeafwiseGrower> central_grower_;
  double loss_ = 0;
};

}  // namespace brisk::tree::boosting
