// A linear model's predictions for dense rows, in float64 and in one pass.
#pragma once

#include "runtime/job.hpp"

namespace brisk::linear {

struct Boundaries {
  Matrix<const double> coefficients;  // a row for each score
  const double* intercepts;
};

// Both return whether every product of a row with coefficients was finite. No zero is skipped, so
// that also proves X finite.
bool write_scores(Job& job, RealMatrix X, Boundaries model, Matrix<double> out);

// The first of the highest scores; or for a single score, whether it is above 0.
bool write_best_classes(Job& job, RealMatrix X, Boundaries model, Index* out);

}  // namespace brisk::linear
