// The slopes of the active rows, gathered once a round and on all threads.
#pragma once

#include <span>

#include "runtime/job.hpp"
#include "svm/coefficients.hpp"

namespace brisk::svm {

// Rows go by their positions among the active ones here.
class Survey {
 public:
  // Falls are kept negated, so that on either side the greatest slope breaks the conditions most.
  enum Side { kRising, kFalling };

  explicit Survey(Job& job) : job_(job) {}

  void start(Index n_rows);

  // What the next take() is to subtract from the residuals. Padded, and all zeros after each.
  double* pending() { return pending_.data(); }

  // `set_size` is about the most rows that steepest() will be asked for, and changes no result.
  void take(Coefficients& all, std::span<const Index> active, Index set_size);

  // The steepest rise, which is NaN after an overflow, and the gentlest fall.
  double top() const { return tops_[kRising]; }
  double bottom() const { return -tops_[kFalling]; }

  double rise(Index at) const { return slopes_[kRising][at]; }
  double fall(Index at) const { return -slopes_[kFalling][at]; }

  // Whether a row gains nothing in a pair with any other.
  bool is_idle(Index at) const { return (rise(at) < bottom()) & (fall(at) > top()); }
  Index count_idle() const;

  // Up to `wanted` rows that gain in some pair, the steepest first. Of equals, the first win.
  std::vector<Index> steepest(Side side, Index wanted) const;

 private:
  Job& job_;
  Index count_ = 0, run_ = 1;
  std::vector<double> pending_;
  std::vector<double> slopes_[2];
  std::vector<double> peaks_[2];  // the greatest slope in each run of rows
  double tops_[2] = {};
};

}  // namespace brisk::svm
