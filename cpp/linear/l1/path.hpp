// The elastic net under one L1 penalty after another, each from the solution of the last.
//
// A round solves for a working set, and then takes the pulls on all columns. These give the next
// set, and the duality gap, which bounds the distance from the least objective.
#pragma once

#include "linear/l1/squares.hpp"

namespace brisk::linear::l1 {

struct PathPlan {
  // Column j has the penalties l1 * scale[j] and l2 * scale[j]^2.
  std::span<const double> scale, l1s;
  double l2;
  bool is_positive;
  const double* start;
  double size;  // the length of y
  Index most_rounds;
  double tolerance;  // of the gap, as a share of the objective
};

struct Solution {
  std::vector<Index> support;
  std::vector<double> values;
  double gap, objective;
  Index rounds;
  bool is_proven;
  bool is_stuck;  // only rounding is left to gain, though the gap does not show it
};

// Advances the job by one for each solution.
std::vector<Solution> follow_path(Job& job, Squares& squares, const PathPlan& plan);

}  // namespace brisk::linear::l1
