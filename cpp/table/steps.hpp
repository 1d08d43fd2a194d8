// A few steps of arithmetic on every cell, with an operand for each column.
#pragma once

#include <vector>

#include "runtime/job.hpp"
#include "table/tiles.hpp"

namespace brisk::table {

struct Step {
  enum Operation { kSubtract, kAdd, kMultiply, kDivide, kZeroWithin };

  Operation operation;
  const double* operands;
};

// Takes the steps in float64, and writes C-ordered results. Returns whether any is infinite.
bool apply_steps(Job& job, const NumberMatrix& X, const std::vector<Step>& steps, float* out);
bool apply_steps(Job& job, const NumberMatrix& X, const std::vector<Step>& steps, double* out);

}  // namespace brisk::table
