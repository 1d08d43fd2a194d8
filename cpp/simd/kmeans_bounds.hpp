// A row's bounds on its distance to each centre, and the few products that they leave to take.
#pragma once

#include "simd/kmeans_leads.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

using std::uint16_t;
using Bounds = Vector<uint16_t>;

constexpr int kShortLanes = kLanes<int16_t>;

Index list_scores(const int32_t* scores, Index count, int32_t limit, int32_t* listed) {
  Index n_listed = 0;
  for (Index first = 0; first < count; first += 64) {
    std::uint64_t bits = 0;
    for (Index j = 0; j < 64 && first + j < count; j += kIntLanes) {
      bits |= std::uint64_t{lane_bits(load(scores + first + j) <= limit)} << j;
    }
    for (; bits != 0; bits &= bits - 1) listed[n_listed++] = int32_t(first + __builtin_ctzll(bits));
  }
  return n_listed;
}

Index wear_bounds(uint16_t* bounds, const uint16_t* drifts, Index count, uint16_t limit) {
  Ints total = {};
  const Ints ones = Ints(broadcast(int16_t{-1}));
  for (Index j = 0; j < count; j += kShortLanes) {
    const Bounds drift = load(drifts + j);
    const Bounds bound = greater(load(bounds + j), drift) - drift;
    store(bounds + j, bound);
    total = add_pair_products(total, Ints(bound <= limit), ones);
  }
  return lane_sum(total);
}

Index list_bounds(const uint16_t* bounds, Index count, uint16_t limit, Index most,
                  int32_t* listed) {
  Index n_listed = 0;
  for (Index first = 0; first < count; first += 64) {
    // The low half of the word is for the even bounds, and the high half for the odd.
    std::uint64_t bits = 0;
    for (Index j = 0; j < 64 && first + j < count; j += kShortLanes) {
      const Ints pairs = Ints(load(bounds + first + j) <= limit);
      const std::uint64_t even = lane_bits((pairs << 16) >> 16), odd = lane_bits(pairs >> 16);
      bits |= (even | odd << 32) << j / 2;
    }
    int32_t* out = listed + n_listed;
    n_listed += __builtin_popcountll(bits);
    if (n_listed > most) break;
    // Several at a time, since their number could not be predicted.
    do {
      BRISK_UNROLL
      for (int i = 0; i < kListPadding; ++i, bits &= bits - 1) {
        const int bit = __builtin_ctzll(bits | std::uint64_t{1} << 63);
        *out++ = int32_t(first + 2 * (bit & 31) + (bit >> 5));
      }
    } while (bits != 0);
  }
  return n_listed;
}

template <int Count>
BRISK_INLINE void row_products(const int16_t* row, const int16_t* const* centres, Index stride,
                               int32_t* out) {
  if (stride < kShortLanes) {
    for (int i = 0; i < Count; ++i) {
      out[i] = 0;
      for (Index j = 0; j < stride; ++j) out[i] += row[j] * centres[i][j];
    }
    return;
  }
  Ints sums[Count] = {}, lane_numbers;
  const auto add = [&](Ints values, Index j) {
    BRISK_UNROLL
    for (int i = 0; i < Count; ++i) {
      sums[i] = add_pair_products(sums[i], values, load_as<Ints>(centres[i] + j));
    }
  };
  Index j = 0;
  for (const Index last = stride - kShortLanes; j < last; j += kShortLanes) {
    add(load_as<Ints>(row + j), j);
  }
  // The last vector ends with the row, and leaves out what it shares with the one before.
  for (int i = 0; i < kIntLanes; ++i) lane_numbers[i] = 2 * i;
  const Index last = stride - kShortLanes;
  add(load_as<Ints>(row + last) & (lane_numbers >= int32_t(j - last)), last);
  BRISK_UNROLL
  for (int i = 0; i < Count; ++i) out[i] = spread_sum(sums[i])[0];
}

void listed_distances(const GridView& rows, Index row, const GridView& centres,
                      const int32_t* listed, Index count, int32_t* squared) {
  const Index stride = rows.stride;
  const int16_t* values = rows.values + row * stride;
  for (Index first = 0; first < count; first += 4) {
    const int16_t* four[4];
    BRISK_UNROLL
    for (int i = 0; i < 4; ++i) {
      four[i] = centres.values + listed[lesser(first + i, count - 1)] * stride;
    }
    if (count - first == 1) {
      row_products<1>(values, four, stride, squared + first);
    } else {
      row_products<4>(values, four, stride, squared + first);
    }
  }
  for (Index i = 0; i < count; ++i) {
    squared[i] = rows.norms[row] + centres.norms[listed[i]] - 2 * squared[i];
  }
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
