// Random thresholds, tried on a table's values by rows.
#pragma once

#include "simd/lanes/cuts.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

// Calls try_group(first, read) for each vector of columns, where read(i) gives row i's values.
template <class T, class TryGroup>
BRISK_INLINE void for_groups_of(const LaneValues& node, TryGroup try_group) {
  const T* values = static_cast<const T*>(node.values);
  const std::uint32_t* rows = node.rows;
  const Index stride = node.stride;
  for (Index first = 0; first < node.count; first += kHalf) {
    if (!node.columns) {
      try_group(first, [=](Index i) {
        return load_doubles(values + first + rows[i * kRowStep] * stride);
      });
      continue;
    }
    const T* columns[kHalf];
    BRISK_UNROLL
    for (int l = 0; l < kHalf; ++l) columns[l] = values + node.columns[first + l];
    try_group(first, [=](Index i) {
      const Index at = rows[i * kRowStep] * stride;
      return __builtin_convertvector(
          vector_of<Vector<T, kHalf>>([&](int l) { return columns[l][at]; }), Doubles);
    });
  }
}

// The same for try_group(first, is_left), where is_left(i) compares row i with the thresholds.
// Those are rounded as random_threshold() rounds them.
template <class TryGroup>
BRISK_INLINE void for_thresholds(const LaneValues& node, double* shares, TryGroup try_group) {
  const Index n_rows = node.n_rows;
  const auto draw = [&](Index first, auto read) __attribute__((always_inline)) {
    Doubles least = read(0), most = least;
    for (Index i = 1; i < n_rows; ++i) {
      const Doubles x = read(i);
      least = lesser(least, x), most = greater(most, x);
    }
    const Doubles share = load(shares + first), drawn = least * (1 - share) + most * share;
    const Doubles threshold = drawn < most ? greater(drawn, least) : least;
    store(shares + first, threshold);
    try_group(first, [=](Index i) { return Longs(read(i) <= threshold); });
  };
  node.is_double ? for_groups_of<double>(node, draw) : for_groups_of<float>(node, draw);
}

void try_values_by_squares(const LaneValues& node, const SquaredLimits& given, double* shares,
                           double* scores) {
  const SquaredLimits sums = given;
  const Index n_rows = node.n_rows;
  for_thresholds(node, shares, [&](Index first, auto is_left) __attribute__((always_inline)) {
    Longs count = {}, mass = {}, amount = {};
    for (Index i = 0; i < n_rows; ++i) {
      const Longs mask = is_left(i);
      count -= mask, mass += mask & sums.pairs[2 * i], amount += mask & sums.pairs[2 * i + 1];
    }
    const Doubles left = to_doubles(amount), right = to_doubles(sums.amount - amount);
    const Doubles score =
        left * left / to_doubles(mass) + right * right / to_doubles(sums.mass - mass);
    const Longs spare = (count - sums.least_rows) | (n_rows - sums.least_rows - count) |
                        (mass - sums.least_mass) | (sums.mass - sums.least_mass - mass);
    store(scores + first, spare < 0 ? broadcast(kNoScore) : score);
  });
}

void try_values_by_classes(const LaneValues& node, Index n_classes, const std::uint32_t* classes,
                           const std::int64_t* masses, double* shares, std::int64_t* sums,
                           std::int32_t* n_left) {
  const Index n_rows = node.n_rows;
  for_thresholds(node, shares, [&](Index first, auto is_left) __attribute__((always_inline)) {
    Longs count = {};
    if (n_classes == 2) {
      // These sums stay in registers, where those in memory would wait on each other.
      Longs both = {}, second = {};
      for (Index i = 0; i < n_rows; ++i) {
        const Longs mask = is_left(i);
        count -= mask, both += mask & masses[i], second += mask & (masses[i] * classes[i]);
      }
      store(sums + first, both - second), store(sums + kColumnLanes + first, second);
    } else {
      for (Index k = 0; k < n_classes; ++k) store(sums + k * kColumnLanes + first, Longs{});
      for (Index i = 0; i < n_rows; ++i) {
        const Longs mask = is_left(i);
        std::int64_t* sum = sums + Index{classes[i]} * kColumnLanes + first;
        count -= mask;
        store(sum, load(sum) + (mask & masses[i]));
      }
    }
    store(n_left + first, __builtin_convertvector(count, Vector<std::int32_t, kHalf>));
  });
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
