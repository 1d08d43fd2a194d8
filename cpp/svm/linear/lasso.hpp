// The lasso that a Newton step is under an L1 penalty.
#pragma once

#include "svm/linear/cholesky.hpp"
#include "svm/linear/curvature.hpp"

namespace brisk::margins {

// A coefficient, whose column is a centred one plus `offset`. The intercept's is all offset.
struct Coordinate {
  Index column;
  double offset, value, price;
  double centred_pull;  // at the start of the step; the intercept has the sum of the rows' pulls

  // By how much a pull differs from those that the penalty balances, in units of the price.
  double violation(double pull) const {
    return value == 0 ? std::abs(pull) / price - 1
                      : std::abs(pull - std::copysign(price, value)) / price;
  }
};

// Coordinates are in the order of their columns, and the last is the intercept.
struct Lasso {
  std::vector<Coordinate> coordinates;
  double central_move = 0;  // of the score at the centre
};

// These return whether they brought the sum of the violations down to `goal`.

// With the Hessian of the centred columns and the constant, of which only the lower triangle need
// be filled. Exact solves for the present signs make up for columns that are nearly collinear.
bool solve_by_matrix(Job& job, std::vector<double> matrix, double goal, Lasso& lasso);

// By descent alone. If `may_give_up`, it does so once it has cost what the matrix would.
bool solve_by_columns(Job& job, const Samples& samples, const Curvature& curvature, double goal,
                      bool may_give_up, Lasso& lasso);

// That matrix, from the rows.
std::vector<double> matrix_of(Job& job, const Samples& samples, const Curvature& curvature,
                              const Lasso& lasso);

}  // namespace brisk::margins
