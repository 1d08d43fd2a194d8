// Choosing the few coefficients that are worth sweeping until all pulls are looked at again.
#pragma once

#include <vector>

#include "linear/l1/quadratic.hpp"

namespace brisk::linear::l1 {

struct WorkingSet {
  // Those that are not zero or have no kink, and those of the rest that are pulled hardest. The
  // set grows faster if few rounds are left.
  WorkingSet(const Penalty& penalty, std::span<const double> pulls, const double* coefficients,
             Index n_rows, Index rounds_left);

  std::vector<Index> members;  // ascending
  Index n_violators = 0;       // the zeros whose pull exceeds their penalty
  Index n_left_out = 0;        // of those
  double violation = 0;        // the largest unbalanced pull
};

}  // namespace brisk::linear::l1
