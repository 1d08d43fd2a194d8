// Monotonic constraints. A split on a constrained column must order its two sides' values. The
// point midway between them then bounds every node below, from above on one side and from below on
// the other. Values are clipped to their bounds, so neither rounding nor pruning can break the
// order.
//
// All of this is about a node's first value: its one target, or its share of the first class.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/matrix.hpp"

namespace brisk::tree {

// 1 if values must not fall along a column, -1 if they must not rise, and 0 if they are free.
using Trend = int;

struct Bounds {
  double low = -HUGE_VAL, high = HUGE_VAL;

  bool admit(Trend trend, double left, double right) const {
    if (trend < 0) std::swap(left, right);
    return low <= left && left <= right && right <= high;
  }

  // Those of the left child and of the right.
  std::pair<Bounds, Bounds> divided(Trend trend, double middle) const {
    if (trend == 0) return {*this, *this};
    middle = std::clamp(middle, low, high);
    const Bounds lower{low, middle}, upper{middle, high};
    return trend > 0 ? std::pair(lower, upper) : std::pair(upper, lower);
  }

  // One target, or the shares of two classes.
  void clip(double* value, Index width) const {
    value[0] = std::clamp(value[0], low, high);
    if (width == 2) value[1] = 1 - value[0];
  }
};

}  // namespace brisk::tree
