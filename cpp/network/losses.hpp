// The output units and their losses, from the last layer's plain sums, which are called scores.
#pragma once

#include "runtime/matrix.hpp"

namespace brisk::network {

enum class Loss {
  softmax_entropy,
  sigmoid_entropy,
  sigmoid_squares,
  squares,
  poisson,
};

// Either a class for each row, which stands for its one-hot targets (with a single output, for that
// of the second class), or the targets themselves.
struct Examples {
  RealMatrix X;
  const std::int32_t* labels;
  RealMatrix targets;
  const double* weights;  // or null

  double weight(Index row) const { return weights ? weights[row] : 1; }
};

// The most rows in one call of `differentiate`.
constexpr Index kLossRows = 32;

// The items of scratch space that `differentiate` needs.
constexpr Index loss_scratch(Index outputs) { return 4 * round_up(kLossRows * outputs, 16); }

// Writes `factor` times the derivatives of each row's weighted loss by its scores, and returns the
// sum of those losses. `scores` has a line for each of `rows`, and `deltas` is laid out alike.
template <class T>
double differentiate(Loss loss, const Examples& examples, const Index* rows, Index outputs,
                     Matrix<const T> scores, double factor, T* deltas, T* scratch);

}  // namespace brisk::network
