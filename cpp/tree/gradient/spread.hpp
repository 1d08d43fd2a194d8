// The weight, mean and variance of some rows' residuals, found in parts that are then pooled.
#pragma once

#include "tree/gradient/node_rows.hpp"

namespace brisk::tree::gradient {

// Residuals are measured from that of the heaviest row, so those of any offset keep their digits.
// Weights are measured in that row's, so no product overflows.
struct Spread {
  template <bool kIsWeighted>
  static Spread of(RowList rows, const double* residuals, const double* weights) {
    if (rows.empty()) return {};
    Index top = rows[0];
    double heaviest = kIsWeighted ? 0 : 1;
    if constexpr (kIsWeighted) {
      for (const Index row : rows) {
        if (weights[row] > heaviest) heaviest = weights[row], top = row;
      }
    }
    const double origin = residuals[top];
    double weight = 0, sum = 0, squares = 0;
    for (const Index row : rows) {
      const double distance = residuals[row] - origin;
      const double share = kIsWeighted ? weights[row] / heaviest : 1;
      if constexpr (kIsWeighted) weight += weights[row];
      sum += share * distance, squares += share * distance * distance;
    }
    const Index count = std::ssize(rows);
    return {count, kIsWeighted ? weight : count, heaviest, origin, sum, squares};
  }

  Spread& operator+=(Spread other) {
    if (other.heaviest > heaviest) std::swap(*this, other);
    if (other.n_rows == 0) return *this;
    const double unit = other.heaviest / heaviest, shift = other.origin - origin;
    const double shifted = other.weight / heaviest * shift;
    squares += unit * other.squares + shift * (2 * unit * other.sum + shifted);
    sum += unit * other.sum + shifted;
    n_rows += other.n_rows, weight += other.weight;
    return *this;
  }

  double mean() const { return origin + sum / shares(); }
  double variance() const {
    const double distance = sum / shares();
    return std::max(0.0, squares / shares() - distance * distance);
  }
  double shares() const { return weight / heaviest; }

  Index n_rows = 0;
  double weight = 0, heaviest = 0, origin = 0, sum = 0, squares = 0;
};

}  // namespace brisk::tree::gradient
