// Activation functions on vectors, accurate to a few units in the last place.
#pragma once

#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

template <class T>
struct Exponential {
  Vector<T> power_of_two;
  Vector<T> excess;  // e^x = power_of_two * (1 + excess)
};

template <class T>
BRISK_INLINE Exponential<T> exponential(Vector<T> x) {
  constexpr bool kSingle = sizeof(T) == 4;
  using Bits = decltype(x < x);
  // Adding this leaves the nearest integer in the low bits.
  constexpr T kRounder = kSingle ? 0x1.8p23 : 0x1.8p52;
  // ln 2 in two parts, the first short enough for its multiples to be exact.
  constexpr T kLogTwoHigh = kSingle ? 0x1.62ep-1 : 0x1.62e42feep-1;
  constexpr T kLogTwoLow = kSingle ? 0x1.0bfbe8e7bcd5ep-15 : 0x1.a39ef35793c76p-33;
  constexpr int kTerms = kSingle ? 7 : 13;

  // Written so that NaN stays NaN: divergence must show.
  const Vector<T> limit = broadcast<T>(kSingle ? 87 : 708);
  x = greater(-limit, lesser(limit, x));
  const Vector<T> rounded = x * T(1.4426950408889634) + kRounder;
  const Vector<T> n = rounded - kRounder;
  const Vector<T> r = (x - n * kLogTwoHigh) - n * kLogTwoLow;

  double factorial = 1;
  BRISK_UNROLL
  for (int i = 2; i <= kTerms; ++i) factorial *= i;
  Vector<T> series = broadcast(T(1 / factorial));
  BRISK_UNROLL
  for (int i = kTerms; i > 1; --i) {
    factorial /= i;
    series = multiply_add(series, r, broadcast(T(1 / factorial)));
  }
  const Bits exponent = (Bits(rounded) << (kSingle ? 23 : 52)) + Bits(broadcast(T(1)));
  return {Vector<T>(exponent), series * r};
}

// For positive, normal numbers. Infinity and NaN give NaN.
template <class T>
BRISK_INLINE Vector<T> logarithm(Vector<T> x) {
  constexpr bool kSingle = sizeof(T) == 4;
  using Bits = decltype(x < x);
  constexpr int kFraction = kSingle ? 23 : 52;
  constexpr T kRounder = kSingle ? 0x1.8p23 : 0x1.8p52;
  // x = m * 2^n with m between the roots of 1/2 and 2, and log m = 2 artanh((m - 1) / (m + 1)).
  const Bits exponent = (Bits(x) - Bits(broadcast(T(0.7071067811865476)))) >> kFraction;
  const Vector<T> m = Vector<T>(Bits(x) - (exponent << kFraction));
  const Vector<T> n = Vector<T>(exponent + Bits(broadcast(kRounder))) - kRounder;
  const Vector<T> s = (m - 1) / (m + 1), square = s * s;
  Vector<T> series = {};
  BRISK_UNROLL
  for (int i = kSingle ? 9 : 21; i > 0; i -= 2) {
    series = multiply_add(series, square, broadcast(T(2.0 / i)));
  }
  return multiply_add(series, s, n * T(0.6931471805599453)) + (x - x);
}

template <class T>
BRISK_INLINE Vector<T> activate(Activation activation, Vector<T> x) {
  if (activation == Activation::relu) return greater(Vector<T>{}, x);
  if (activation == Activation::identity) return x;
  if (activation == Activation::logistic) {
    const auto [power, excess] = exponential<T>(-x);
    return 1 / (1 + multiply_add(power, excess, power));
  }
  const auto [power, excess] = exponential<T>(2 * x);
  const Vector<T> less_one = multiply_add(power, excess, power - 1);
  return less_one / (less_one + 2);
}

// `gradient` times the activation's slope, found from its output.
template <class T>
BRISK_INLINE Vector<T> times_slope(Activation activation, Vector<T> output, Vector<T> gradient) {
  if (activation == Activation::relu) return output > 0 ? gradient : Vector<T>{};
  if (activation == Activation::identity) return gradient;
  if (activation == Activation::logistic) return gradient * output * (1 - output);
  return gradient * (1 - output * output);
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
