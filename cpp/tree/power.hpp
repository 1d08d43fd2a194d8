#pragma once

#include <cmath>

namespace brisk::tree {

// A power of two in two factors, since it may itself be beyond float64.
struct Power {
  double first = 1, second = 1;

  static Power of(int exponent) {
    return {std::ldexp(1.0, exponent / 2), std::ldexp(1.0, exponent - exponent / 2)};
  }
  double times(double x) const { return x * first * second; }
  double undo(double x) const { return x / first / second; }
};

}  // namespace brisk::tree
