// The problem on a few hundred coefficients, whose kernel is at hand as a dense square.
//
// It takes steps in pairs, chosen by their second-order gain (Fan, Chen and Lin 2005). Those crawl
// where the kernel is badly conditioned, so it then turns to pivoting, for which that is no matter.
#pragma once

#include "svm/coefficients.hpp"
#include "svm/row_cache.hpp"

namespace brisk::svm {

class WorkingSet {
 public:
  explicit WorkingSet(Job& job) : job_(job) {}

  // Forgets what it has learnt about the problem.
  void start() { prefers_pivots_ = false; }

  void load(const Coefficients& all, Places places, RowCache& cache);

  // Steps until the gap is below `tolerance`, or enough time has gone. Returns the steps taken.
  Index solve(double tolerance, Index most_steps);

  double value(Index i) const { return own_.values[i]; }
  bool is_badly_conditioned() const { return prefers_pivots_; }
  bool is_finite() const { return largest_ < kInfinity; }

  // The least change of a residual that the coefficients' last bits can be counted on to make.
  double resolution() const;

 private:
  // Returns whether nothing is left to do.
  bool step_in_pairs(double tolerance, Index until);
  const double* row(Index i) const { return kernel_.data() + i * own_.size(); }

  Job& job_;
  Coefficients own_;  // padded
  Index count_ = 0, steps_ = 0;
  Buffer<double> kernel_;
  std::vector<double> diagonal_;
  double largest_ = 0;  // on the diagonal
  bool prefers_pivots_ = false;
};

}  // namespace brisk::svm
