// Products with some rows of a matrix, or with one vector, on the vector kernels.
#pragma once

#include "linear/l1/quadratic.hpp"
#include "simd/dispatch.hpp"
#include "simd/tables/margins.hpp"

namespace brisk::linear::l1 {

inline constexpr Index kFirstRow[] = {0};

// out[at] = row(picks[at]) . vector
inline void multiply_picked(Matrix<const double> matrix, Picks picks, const double* vector,
                            double* out) {
  simd::kernels().margins->multiply(
      {matrix.data, true, matrix.cols, matrix.cols, nullptr, picks.data(), Index(picks.size())},
      vector, out);
}

// sums += factors[at] * row(picks[at])
inline void combine_picked(Matrix<const double> matrix, Picks picks, const double* factors,
                           double* sums) {
  simd::kernels().margins->combine(
      {matrix.data, true, matrix.cols, matrix.cols, nullptr, picks.data(), Index(picks.size())},
      factors, sums);
}

inline double inner(const double* a, const double* b, Index count) {
  double product;
  multiply_picked({a, 1, count}, kFirstRow, b, &product);
  return product;
}

inline void add_scaled(double factor, const double* values, Index count, double* sums) {
  combine_picked({values, 1, count}, kFirstRow, &factor, sums);
}

}  // namespace brisk::linear::l1
