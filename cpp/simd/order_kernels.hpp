// Sorting a few keys without a branch that depends on them.
#pragma once

#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

// A key's place is the number of keys before it. A true comparison is -1, hence the subtractions.
void sorted_places(const std::int32_t* keys, Index count, std::int32_t* places) {
  constexpr int kWidth = kLanes<std::int32_t>;
  Ints lane;
  for (int i = 0; i < kWidth; ++i) lane[i] = i;
  for (Index first = 0; first < count; first += 2 * kWidth) {
    const Ints a = load(keys + first), b = load(keys + first + kWidth);
    const Index last = first + 2 * kWidth < count ? first + 2 * kWidth : count;
    Ints before_a = {}, before_b = {};
    const auto tally = [&](Index j, Ints limit_a, Ints limit_b) {
      const Ints key = broadcast(keys[j]);
      before_a -= key < limit_a;
      before_b -= key < limit_b;
    };
    // An equal key counts if it comes earlier.
    for (Index j = 0; j < first; ++j) tally(j, a + 1, b + 1);
    for (Index j = first; j < last; ++j) {
      const Ints own = broadcast(static_cast<std::int32_t>(j - first));
      tally(j, a - (own < lane), b - (own < lane + kWidth));
    }
    for (Index j = last; j < count; ++j) tally(j, a, b);
    store(places + first, before_a);
    store(places + first + kWidth, before_b);
  }
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
