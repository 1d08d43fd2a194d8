// The start of the backward pass: the last layer's plain sums, or scores, meet their targets.
#pragma once

#include <limits>

#include "loss/losses.hpp"
#include "runtime/sparse.hpp"

namespace brisk::network {

using loss::Loss;

// Either a class for each row, which stands for its one-hot targets (with a single output, for that
// of the second class), or the targets themselves. Softmax needs the classes.
struct Examples {
  Rows X;
  const std::int32_t* labels;
  Rows targets;
  const double* weights;  // or null

  double weight(Index row) const { return weights ? weights[row] : 1; }
};

// How a loss is told. The gradient is always that of the plain loss.
struct Reckoning {
  double ceiling = std::numeric_limits<double>::infinity();  // of one row's or output's loss
  double factor = 1;
};

// The most rows in one call of `differentiate`.
constexpr Index kLossRows = 32;

// How many of them it holds at once. Long rows, as an autoencoder's, fill vectors by themselves.
constexpr Index rows_at_once(Loss loss, Index outputs) {
  return loss == Loss::softmax_entropy || outputs < 1024 ? kLossRows : 1;
}

// The items of scratch space that `differentiate` needs.
constexpr Index loss_scratch(Loss loss, Index outputs) {
  return 3 * loss::with_padding(rows_at_once(loss, outputs) * outputs);
}

// Writes `factor` times the derivatives of each row's weighted loss by its scores, and returns the
// sum of those losses. `scores` has a line for each of `rows`, and `deltas` is laid out alike.
template <class T>
double differentiate(Loss loss, const Examples& examples, const Index* rows, Index outputs,
                     Matrix<const T> scores, double factor, double ceiling, T* deltas, T* scratch);

}  // namespace brisk::network
