// Grows any number of trees on columns that are ranked once.
#pragma once

#include "tree/grower.hpp"

namespace brisk::tree {

struct Training {
  Index rows;
  Impurity impurity;
  Index width;                 // classes or outputs
  const std::int32_t* labels;  // for classification
  const double* targets;       // for regression
  const double* weights;       // may be null
};

// Draws rows with replacement, with chances in proportion to their weights.
class Bootstrap {
 public:
  Bootstrap(Index rows, const double* weights, Index draws);

  // How often each row is drawn.
  std::vector<std::uint32_t> counts(Job& job, std::uint64_t seed) const;

 private:
  Index rows_;
  Index draws_;
  // Walker's alias table; empty for equal weights.
  std::vector<double> kept_;
  std::vector<std::uint32_t> aliases_;
};

struct Sampling {
  Index draws;            // 0 gives every tree all rows, with their weights
  bool balances_classes;  // gives the classes of each tree's draw equal weight
};

Objective objective_of(const Training& training, Sampling sampling);

// One tree's rows. `counts`, unless null, says how often each was drawn.
std::vector<Example> examples_of(const Training& training, Sampling sampling,
                                 const std::uint32_t* counts);

// Calls take(i, tree) with a tree for each seed, from several threads. Progress counts trees.
void grow_forest(Job& job, const RankedTable& table, const Training& training, const Growth& growth,
                 Sampling sampling, std::span<const std::uint64_t> seeds,
                 Callback<Index, const Tree&> take);

}  // namespace brisk::tree
