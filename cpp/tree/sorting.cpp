#include "tree/sorting.hpp"

#include <bit>
#include <utility>

#include "simd/dispatch.hpp"

namespace brisk::tree {
namespace {

constexpr int kMostDigitBits = 11;

Pair* sort_few(const Pair* pairs, Pair* sorted, Index count, Key low) {
  std::int32_t keys[kFewPairs + simd::kPlacesPadding], places[kFewPairs + simd::kPlacesPadding];
  for (Index i = 0; i < count; ++i) keys[i] = static_cast<std::int32_t>(key_of(pairs[i]) - low);
  std::fill_n(keys + count, simd::kPlacesPadding, 0);
  simd::kernels().sorted_places(keys, count, places);
  for (Index i = 0; i < count; ++i) sorted[places[i]] = pairs[i];
  return sorted;
}

}  // namespace

Pair* sort_pairs(Pair* pairs, Pair* spare, Index count, Key low, Key high) {
  const int bits = std::bit_width(high - low);
  if (count < 2 || bits == 0) return pairs;
  if (count <= kFewPairs && bits < 31) return sort_few(pairs, spare, count, low);

  // A pass costs a step per pair and a step per value of its digit.
  const int widest = std::clamp<int>(std::bit_width(static_cast<Pair>(count)), 4, kMostDigitBits);
  const int digit_bits = static_cast<int>(ceil_div(bits, ceil_div(bits, widest)));
  const Key mask = (Key{1} << digit_bits) - 1;
  std::uint32_t starts[1 << kMostDigitBits];
  for (int shift = 0; shift < bits; shift += digit_bits) {
    const auto digit = [=](Pair pair) { return (key_of(pair) - low) >> shift & mask; };
    std::fill_n(starts, mask + 1, 0);
#pragma GCC unroll 4
    for (Index i = 0; i < count; ++i) ++starts[digit(pairs[i])];
    std::uint32_t total = 0;
    for (Key value = 0; value <= mask; ++value) total += std::exchange(starts[value], total);
    // Four places are taken before any is filled, so that no load waits for those stores'
    // addresses.
    Index i = 0;
    for (; i + 4 <= count; i += 4) {
      const Pair four[4] = {pairs[i], pairs[i + 1], pairs[i + 2], pairs[i + 3]};
      std::uint32_t places[4];
      for (int k = 0; k < 4; ++k) places[k] = starts[digit(four[k])]++;
      for (int k = 0; k < 4; ++k) spare[places[k]] = four[k];
    }
    for (; i < count; ++i) spare[starts[digit(pairs[i])]++] = pairs[i];
    std::swap(pairs, spare);
  }
  return pairs;
}

}  // namespace brisk::tree
