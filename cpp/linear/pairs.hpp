// What the kernels of pairs compute besides `gram`.
#pragma once

#include "linear/design.hpp"
#include "simd/tables/pairs.hpp"

namespace brisk::linear {

// out = Z Z', without the weights
void row_gram(Job& job, const Design& design, Matrix<double> out);

// out = K'K exactly, for K = X * scale - centres, if those are small whole numbers but for the last
// bits of X. Otherwise, or if `gram` is as fast, it returns false.
bool whole_gram(Job& job, RealMatrix X, const double* scale, const double* centres,
                Matrix<double> out);

// out = (X - centre) directions', with products in T. No row's result depends on the others.
template <class T>
void dense_positions(Job& job, RealMatrix X, const double* centre, RealMatrix directions,
                     Matrix<T> out);

// Rows, in units in which a covariance function depends on their distance alone.
struct RadialSpace {
  simd::Radial kind;
  const double* centre;
  const double* scale;
};

// For each row and each later one, in that order, what PairKernels::radial gives.
void radial_within(Job& job, const RadialSpace& space, RealMatrix X, bool per_square,
                   double* values, double* slopes);

// The covariance of each row of X with each of Y.
void radial_between(Job& job, const RadialSpace& space, RealMatrix X, RealMatrix Y,
                    Matrix<double> out);

// Between pairs in that order and the part of a square above its diagonal. The rest becomes zero.
void unfold_pairs(const double* pairs, Matrix<double> out);
void fold_pairs(Matrix<const double> square, double* pairs);

}  // namespace brisk::linear
