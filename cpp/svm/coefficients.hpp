// The one dual problem behind classification, regression and novelty detection:
//
//   maximise  y·a - epsilon * |a|₁ - a·Ka / 2,  with low <= a <= high and the sum of a fixed.
//
// With the residuals y - Ka, it is solved when no coefficient that can rise has a steeper slope
// than one that can fall. The difference of those two slopes is the "gap" that `tol` bounds.
#pragma once

#include <limits>
#include <vector>

#include "runtime/matrix.hpp"

namespace brisk::svm {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kRounding = std::numeric_limits<double>::epsilon();

struct Coefficients {
  double epsilon = 0;
  std::vector<double> values, lows, highs, residuals;
  std::vector<double> rises, falls;  // what a slope adds to the residual; see simd::Slopes

  Index size() const { return std::ssize(values); }
  double rise(Index i) const { return residuals[i] + rises[i]; }
  double fall(Index i) const { return residuals[i] + falls[i]; }
  bool is_free(Index i) const { return rises[i] == falls[i]; }

  // How far a coefficient can go before its slope jumps.
  double ceiling(Index i) const { return epsilon > 0 && values[i] < 0 ? 0 : highs[i]; }
  double floor(Index i) const { return epsilon > 0 && values[i] > 0 ? 0 : lows[i]; }

  void set(Index i, double value) {
    values[i] = value;
    rises[i] = value >= highs[i] ? -kInfinity : value < 0 ? epsilon : -epsilon;
    falls[i] = value <= lows[i] ? kInfinity : value > 0 ? -epsilon : epsilon;
  }

  // All of the new ones are fixed at zero.
  void reset(Index count) {
    for (auto* zeros : {&values, &lows, &highs, &residuals}) zeros->assign(count, 0);
    rises.assign(count, -kInfinity), falls.assign(count, kInfinity);
  }
};

}  // namespace brisk::svm
