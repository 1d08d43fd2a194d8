// From decision values to probabilities.
#pragma once

#include <vector>

#include "runtime/matrix.hpp"

namespace brisk::svm {

struct Sigmoid {
  double slope = 0, offset = 0;

  // The probability of the first class.
  double operator()(double decision) const;
};

// Platt's scaling: the likeliest sigmoid for labels of 1 and -1, each softened by its class's size.
Sigmoid fit_sigmoid(const std::vector<double>& decisions, const std::vector<double>& labels);

// The order from which scikit-learn cuts its folds, so that a seed gives its probabilities.
std::vector<Index> shuffled_as_in_scikit_learn(Index count, std::uint32_t seed);

// The class probabilities that best agree with those within pairs, by the second method of Wu, Lin
// and Weng (2004). `wins` has the first class's probability for each pair.
void couple(const double* wins, Index n_classes, std::vector<double>& scratch, double* out);

}  // namespace brisk::svm
