// Ridge regression's errors on single rows that are left out; see linear_model/_left_out.py.
#pragma once

#include "linear/design.hpp"

namespace brisk::linear {

struct RidgePath {
  Matrix<const double> directions;  // whitened principal axes
  // Along those axes: least squares' solution for each target, and then what each target loses
  // to each penalty.
  Matrix<const double> solutions;
  // For the axes' squares: a row of ones, and then what each penalty gives back.
  Matrix<const double> leverages;
  Matrix<const double> targets;  // centred, with a column for each
  bool has_intercept;
  double least_slack;
};

// The design's weights are the rows' shares. `errors` has a column for each target and penalty.
void left_out_errors(Job& job, const Design& design, const RidgePath& path, Matrix<double> errors);

}  // namespace brisk::linear
