// Features that are each a piecewise linear function of one column.
#pragma once

#include <vector>

#include "runtime/job.hpp"

namespace brisk::table {

// Curve k reads column `sources[k]` and has the knots from `starts[k]` to `starts[k + 1]`. It is
// flat beyond its ends, and gives `fills[k]` for NaN.
struct Curves {
  std::vector<Index> sources, starts;
  std::vector<double> xs, ys, fills;

  Index size() const { return std::ssize(sources); }

  // Throws std::invalid_argument unless each curve has knots, in order.
  void check() const;

  void apply(Job& job, RealMatrix X, Matrix<float> out) const;
};

}  // namespace brisk::table
