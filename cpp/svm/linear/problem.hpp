// Every linear support-vector machine wants each row's score within a band: from 1 up for a
// class's own rows, up to -1 for the others, and within epsilon of the target in a regression. It
// pays the row's cost for each unit, or squared unit, by which the score is outside.
#pragma once

#include <cmath>
#include <limits>

#include "svm/linear/samples.hpp"

namespace brisk::margins {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr const char* kOverflow =
    "X, y or C holds values so large that their products overflow. Rescale them.";

struct Band {
  double low, high, cost;

  // Negative below the band, and positive above it.
  double excess(double score) const { return score - std::min(std::max(score, low), high); }
  // To the nearer edge.
  double distance(double score) const {
    return std::min(std::abs(score - low), std::abs(score - high));
  }
};

// The bands of one boundary, or of a regression.
struct Bands {
  const double* weights;  // of rows, or null
  const double* targets;  // null, unless this is a regression
  const std::int32_t* codes;
  std::int32_t own_code;
  // For other classes' rows and for its own. A regression adds its targets to the first.
  Band kinds[2];

  bool is_own(Index i) const { return !targets && codes[i] == own_code; }

  Band operator[](Index i) const {
    Band band = kinds[is_own(i)];
    if (targets) band.low += targets[i], band.high += targets[i];
    if (weights) band.cost *= weights[i];
    return band;
  }
};

// The objective is the rows' losses plus `penalty` times |w|² / 2 or |w|₁, where w includes the
// intercept over `constant`.
struct Plan {
  bool is_squared;
  bool is_l1;
  double penalty;
  double constant;   // 0 for no intercept
  double tolerance;  // of scores, whose typical distance is about 1
  Index most_iterations;
  bool may_give_up;  // another method takes over from a descent that is too slow
};

struct Outcome {
  Index iterations;
  bool has_converged;
};

// Whether a violation that began near 1 falls at most of the pace that would bring it to the
// tolerance, once this share of the iterations is spent.
inline bool keeps_pace(double violation, double tolerance, double spent) {
  return std::log(3 / violation) >= 0.7 * spent * std::log(3 / tolerance);
}

// Each solver writes the coefficients and then the intercept.

// Coordinate descent on the dual, for an L2 penalty. An iteration visits as many rows as X has.

Outcome descend_dual(Job& job, const Samples& samples, const double* squared_lengths,
                     const Bands& bands, const Plan& plan, double* coefficients);

// Newton's method, from the coefficients that are given. An L1 penalty needs a squared loss.
Outcome solve_primal(Job& job, const Samples& samples, const Bands& bands, const Plan& plan,
                     double* coefficients);

// Crammer and Singer's problem of all classes at once, with a column of coefficients for each.
Outcome descend_jointly(Job& job, const Samples& samples, const std::int32_t* codes,
                        const double* costs, const Plan& plan, Matrix<double> coefficients);

}  // namespace brisk::margins
