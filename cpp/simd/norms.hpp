// Everything that the core knows about each distance. To add one, write its struct and put it in
// `Norms`; Python then reaches it by its name.
//
// A distance is root(sum), where the sum joins a term for each column's difference. `V` is double
// or a vector of them, and `p` the power that the user gave. This header is compiled under several
// instruction sets, so every function must be inlined; see kernels.hpp.
#pragma once

#include <cfloat>
#include <cstdint>

#include "simd/kernels.hpp"

#define BRISK_RULE [[gnu::always_inline]] static

namespace brisk::simd {

// The sum of the differences' magnitudes. The other norms state only where they differ from it.
struct Manhattan {
  static constexpr char kName[] = "manhattan";
  // Whether terms are joined by taking the largest, and not by adding.
  static constexpr bool kTakesLargest = false;
  // Whether a sum can leave the range of float64 though its distance does not, and whether it can
  // do so even if no value is tiny. Such a distance is found again in units of unit(largest).
  static constexpr bool kHasPowers = false;
  static constexpr bool kHasHighPowers = false;
  // Whether a term grows with the difference, so that a k-d tree can rule rows out.
  static constexpr bool kSuitsTrees = true;
  // Whether kernels of their own pay for one to four columns.
  static constexpr bool kHasNarrowKernels = true;
  // How wide the ball is along an axis, beside the Euclidean one that holds as many rows.
  static constexpr double kBallWidth = 1.25;

  template <class V>
  BRISK_RULE V term(V difference, double /*p*/) {
    if constexpr (sizeof(V) == sizeof(double)) {
      return __builtin_fabs(difference);
    } else {
      return V(decltype(difference < 0)(difference) & INT64_MAX);
    }
  }
  BRISK_RULE double root(double sum, double /*p*/, double /*cols*/) { return sum; }
  // Every sum above this gives a distance above `distance`.
  BRISK_RULE double sum_limit(double distance, double /*p*/, double /*cols*/) { return distance; }
  BRISK_RULE double unit(double largest_difference) { return largest_difference; }
  BRISK_RULE double cycles_per_term(double /*p*/) { return 0.3; }
};

struct Euclidean : Manhattan {
  static constexpr char kName[] = "euclidean";
  static constexpr bool kHasPowers = true;
  static constexpr double kBallWidth = 1;

  template <class V>
  BRISK_RULE V term(V difference, double) {
    return difference * difference;
  }
  BRISK_RULE double root(double sum, double, double) { return __builtin_sqrt(sum); }
  BRISK_RULE double sum_limit(double distance, double, double) {
    return distance * distance * (1 + 0x1p-49) + DBL_MIN;
  }
  // A power of two keeps the ties among squares. Higher powers need a largest term of exactly 1.
  BRISK_RULE double unit(double largest_difference) {
    return __builtin_ldexp(1.0, __builtin_ilogb(largest_difference));
  }
};

struct Chebyshev : Manhattan {
  static constexpr char kName[] = "chebyshev";
  static constexpr bool kTakesLargest = true;
  static constexpr double kBallWidth = 1;
};

struct Minkowski : Manhattan {
  static constexpr char kName[] = "minkowski";
  static constexpr bool kHasPowers = true;
  static constexpr bool kHasHighPowers = true;
  static constexpr bool kHasNarrowKernels = false;
  static constexpr double kBallWidth = 1;

  BRISK_RULE double term(double difference, double p) {
    return __builtin_pow(__builtin_fabs(difference), p);
  }
  template <class V>
  BRISK_RULE V term(V difference, double p) {
    const V base = Manhattan::term(difference, p);
    V power = base;
    if (p <= 16 && p == static_cast<int>(p)) {
      for (int i = 1; i < static_cast<int>(p); ++i) power *= base;
    } else {
      for (unsigned i = 0; i < sizeof(V) / sizeof(double); ++i)
        power[i] = __builtin_pow(base[i], p);
    }
    return power;
  }
  BRISK_RULE double root(double sum, double p, double) { return __builtin_pow(sum, 1 / p); }
  BRISK_RULE double sum_limit(double distance, double p, double) {
    return __builtin_pow(distance * (1 + 1e-12), p) + DBL_MIN;
  }
  BRISK_RULE double cycles_per_term(double p) { return p == __builtin_floor(p) ? 0.3 : 40; }
};

// The share of the columns that differ.
struct Hamming : Manhattan {
  static constexpr char kName[] = "hamming";
  static constexpr bool kSuitsTrees = false;
  static constexpr bool kHasNarrowKernels = false;
  static constexpr double kBallWidth = 1;

  template <class V>
  BRISK_RULE V term(V difference, double) {
    return difference != 0 ? V{} + 1 : V{};
  }
  BRISK_RULE double root(double sum, double, double cols) { return sum / cols; }
  BRISK_RULE double sum_limit(double distance, double, double cols) {
    return distance * cols + 0.5;
  }
};

template <class First, class... Rest>
struct NormList {
  static constexpr int kCount = 1 + sizeof...(Rest);

  // Returns function(norm) for the norm at a place in the list.
  template <class Function>
  BRISK_RULE auto visit(int place, Function function) {
    if constexpr (kCount > 1) {
      if (place > 0) return NormList<Rest...>::visit(place - 1, function);
    }
    return function(First{});
  }
};

// Metric::norm is a place in this list. The first is the default, and the quickest to reach.
using Norms = NormList<Euclidean, Manhattan, Chebyshev, Minkowski, Hamming>;

}  // namespace brisk::simd

#undef BRISK_RULE
