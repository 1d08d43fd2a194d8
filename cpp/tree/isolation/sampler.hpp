// The few rows on which an isolation tree grows, drawn in a time that does not depend on the many.
#pragma once

#include <vector>

#include "runtime/job.hpp"
#include "runtime/random.hpp"

namespace brisk::tree::isolation {

class Sampler {
 public:
  // Chances are in proportion to the weights, if there are any. A row of weight 0 leaves the draws
  // as they would be without it.
  Sampler(Index rows, const double* weights, Index draws, bool with_replacement);

  Index rows() const { return rows_; }
  Index draws() const { return draws_; }

  // In ascending order, with any repeats.
  std::vector<Index> draw(Job& job, std::uint64_t seed) const;

 private:
  // These three count among the rows that have weight.
  Index draw_one(Random& random) const;
  std::vector<Index> draw_distinct(Job& job, Random& random) const;
  void draw_rest(Random& random, const std::vector<bool>& is_drawn,
                 std::vector<Index>& drawn) const;

  Index rows_, draws_;
  bool with_replacement_;
  Index n_weighted_;
  std::vector<Index> weighted_rows_;  // empty without weights
  std::vector<double> weights_;       // of those; empty if they are equal
  std::vector<double> running_weights_;
};

}  // namespace brisk::tree::isolation
