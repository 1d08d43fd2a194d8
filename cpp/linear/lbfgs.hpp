// L-BFGS that takes the steps of SciPy's L-BFGS-B without bounds, to rounding, and stops as it
// does.
#pragma once

#include <functional>

#include "runtime/job.hpp"

namespace brisk::linear {

struct Stopping {
  Index most_iterations;
  Index most_evaluations;
  Index most_probes;  // in one line search
  double gradient_tolerance;
  double value_tolerance;
  Index most_pairs;  // in the history; SciPy keeps 10, which is also the most
};

enum class Ending { flat, no_gain, out_of_iterations, out_of_evaluations, failed_search };

struct Minimum {
  double value;
  double steepest_slope;
  Index iterations;
  Ending ending;
};

// Returns the value at a point and writes the gradient. The point ends in `simd::kSparsePadding`
// further zeros.
using Objective = std::function<double(const double* point, double* gradient)>;

// Moves `point` downhill, and advances the job by each iteration.
Minimum minimize(Job& job, const Objective& objective, const Stopping& stopping, double* point,
                 Index size);

}  // namespace brisk::linear
