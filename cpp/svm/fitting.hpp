// Fitting each kind of machine. Rows whose bound is not positive take no part.
#pragma once

#include <optional>

#include "svm/solver.hpp"

namespace brisk::svm {

// In LIBSVM's layout: the support vectors class by class, with a row of coefficients for each other
// class, and a machine for each pair of classes (0, 1), (0, 2), ... that is positive for the first.
// A machine without classes has all its support vectors in the first of two.
struct Fit {
  std::vector<Index> support, counts;
  std::vector<double> coefficients, intercepts;
  std::vector<double> sigmoid_slopes, sigmoid_offsets;
  std::vector<Index> steps;
  Status status = Status::kSolved;
  double gap = 0;  // the widest, relative to the targets
};

// With a seed, it also fits the sigmoids for probabilities, on five folds of each pair.
Fit fit_classes(Job& job, const TrainingRows& rows, const Limits& limits, const Index* labels,
                Index n_classes, const double* bounds, std::optional<std::uint32_t> seed);

Fit fit_regression(Job& job, const TrainingRows& rows, Limits limits, const double* targets,
                   const double* bounds, double epsilon);

Fit fit_one_class(Job& job, const TrainingRows& rows, Limits limits, const double* bounds,
                  double nu);

}  // namespace brisk::svm
