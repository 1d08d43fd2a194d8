// A few steps of arithmetic on every cell, with an operand for each column.
#pragma once

#include <vector>

#include "runtime/job.hpp"
#include "runtime/sparse.hpp"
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

// The same for a step that multiplies or divides. `out` has a value of X's type for each entry.
bool scale_entries(Job& job, const SparseMatrix& X, Step step, void* out);

}  // namespace brisk::table
