#pragma once

#include <algorithm>
#include <cmath>
#include <compare>

namespace brisk::tree {

// A double whose products and quotients neither overflow nor vanish. A gain is a weight times the
// square of a target, and each of those may be at either end of a double's range.
class WideReal {
 public:
  WideReal(double value, int exponent = 0) {
    fraction_ = std::frexp(value, &exponent_);
    exponent_ += exponent;
  }

  friend WideReal operator*(WideReal a, WideReal b) {
    return {a.fraction_ * b.fraction_, a.exponent_ + b.exponent_};
  }
  friend WideReal operator/(WideReal a, WideReal b) {
    return {a.fraction_ / b.fraction_, a.exponent_ - b.exponent_};
  }

  // Fractions other than zero differ in size by less than a factor of two.
  friend std::partial_ordering operator<=>(WideReal a, WideReal b) {
    return std::ldexp(a.fraction_, std::clamp(a.exponent_ - b.exponent_, -1, 1)) <=> b.fraction_;
  }
  friend bool operator==(WideReal a, WideReal b) { return std::is_eq(a <=> b); }

 private:
  double fraction_;
  int exponent_ = 0;
};

}  // namespace brisk::tree
