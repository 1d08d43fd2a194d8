// A kernel, and what is known of its values before they are computed.
//
// "Rough" values of the RBF are computed in float32, at twice the speed. They only guide: whoever
// uses them computes again in float64 whatever their error bound leaves in doubt.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "runtime/sparse.hpp"
#include "simd/tables/svm.hpp"

namespace brisk::svm {

// Terms that add up to no less than this leave an error of about 1e-13 in the RBF's exponent.
constexpr double kLeastSafeTerms = -512;

// The columns that one pass of a product sums.
inline Index depth_at_once(Index depth) {
  return ceil_div(depth, ceil_div(depth, tuning::kProductDepth));
}

struct Kernel {
  enum Kind { kLinear, kPolynomial, kRadial, kSigmoid, kPrecomputed };

  Kind kind;
  double gamma;
  double coef0;
  Index degree;
  // Taken off dense rows. Anything but zeros changes all kernels but the RBF.
  std::vector<double> centre;

  // Rows are multiplied by this, which makes the RBF 2^(-|x - z|² / 2).
  double scale() const;
  simd::RowShift shift() const { return {centre.data(), scale(), std::ssize(centre)}; }

  // About what one value costs among these rows.
  double cycles(const Rows& X) const;

  // Whether writing a value to memory and reading it back is cheaper than computing it twice.
  bool is_dear(const Rows& X) const { return kind != kLinear && cycles(X) > 12; }
};

// For the RBF, each row's share of the exponent: -|x|² / 2 after the shift. Else zeros.
std::vector<double> exponent_terms(Job& job, const Kernel& kernel, const Rows& X);

// For each row, a size whose product with another's scales the rounding of their value.
std::vector<double> kernel_sizes(Job& job, const Kernel& kernel, const Rows& X);

// Whether rough values would be close for rows with these terms.
bool may_be_rough(const Kernel& kernel, const Rows& X, std::span<const double> terms);

// Float32 holds sums with weights up to this.
constexpr double kLargestRoughWeight = 1e30;

// A bound on the error of a weighted sum of rough values.
class RoughError {
 public:
  explicit RoughError(Index n_columns);

  void add_source(double weight, double term) {
    // The least addend covers a weight that underflows in float32.
    mass_ += std::abs(weight) + 1e-30, weighted_terms_ -= std::abs(weight) * term;
  }

  double for_target(double term) const {
    return mass_ * simd::kRoughPowerError + per_term_ * (weighted_terms_ - mass_ * term);
  }

 private:
  double per_term_, mass_ = 0, weighted_terms_ = 0;
};

}  // namespace brisk::svm
