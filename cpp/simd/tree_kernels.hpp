// The top of a tree has so few nodes that testing them all, on a vector of rows, is faster than
// following each row's own path.
#pragma once

#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

template <class T>
struct CrownWalk {
  // A level pays while it has no more than two nodes for each lane.
  static constexpr int kLevels = 2 + __builtin_ctz(kLanes<T>);
  static constexpr int kVectors = kTileVectors;
  using Exits = decltype(Vector<T>{} > 0);

  template <int Node>
  BRISK_INLINE static void choose(const Crown<T>& crown, const T* rows, Exits (&exits)[kVectors]) {
    if constexpr (Node >= 1 << kLevels) {
      BRISK_UNROLL
      for (int v = 0; v < kVectors; ++v) exits[v] = Exits{} + crown.exits[Node - (1 << kLevels)];
    } else {
      Exits right[kVectors];
      choose<2 * Node>(crown, rows, exits);
      choose<2 * Node + 1>(crown, rows, right);
      const T* values = rows + crown.offsets[Node];
      BRISK_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        exits[v] = load(values + v * kLanes<T>) > crown.thresholds[Node] ? right[v] : exits[v];
      }
    }
  }

  static void descend(const Crown<T>& crown, const T* group, std::uint32_t* nodes) {
#pragma GCC unroll 1
    for (Index row = 0; row < kGroupRows; row += kVectors * kLanes<T>) {
      // Otherwise every node's constants are set aside before the loop, and spilled.
      asm volatile("" ::: "memory");
      Exits exits[kVectors];
      choose<1>(crown, group + row, exits);
      BRISK_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        using Nodes = Vector<std::uint32_t, kLanes<T>>;
        store(nodes + row + v * kLanes<T>, __builtin_convertvector(exits[v], Nodes));
      }
    }
  }
};

template <class T>
constexpr CrownKernel<T> kCrownKernel = {CrownWalk<T>::kLevels, CrownWalk<T>::descend};

using TileBytes = Vector<std::uint8_t>;

// Each byte of the mask is all ones or all zeros.
BRISK_INLINE TileBytes choose_bytes(TileBytes mask, TileBytes chosen, TileBytes others) {
#if defined(BRISK_AVX2)
  return TileBytes(_mm256_blendv_epi8(__m256i(others), __m256i(chosen), __m256i(mask)));
#else
  return (chosen & mask) | (others & ~mask);
#endif
}

// A row stands at the first leaf of the branch that it has reached. So in preorder, the rows that
// stand at a split's first leaf are just those that meet it.
template <bool kIsPlain>
void pass_splits(const ByteSplit* splits, Index count, const std::int8_t* tile,
                 std::uint8_t* leaves) {
  using Signed = Vector<std::int8_t>;
  constexpr Index kRows = simd::kTileRows;  // not those of a register tile
  constexpr int kVectors = kRows < 8 * kVectorBytes ? kRows / kVectorBytes : 8;
  static_assert(kVectors > 0);
  const auto spread = [](std::uint32_t word) { return TileBytes(broadcast(word)); };
  for (Index row = 0; row < kRows; row += kVectors * kVectorBytes) {
    TileBytes at[kVectors] = {};
    for (const ByteSplit* split = splits; split < splits + count; ++split) {
      const std::int8_t* line = tile + row + split->line;
      const TileBytes mask = spread(split->mask), shift = spread(split->shift);
      const TileBytes from = spread(split->first_leaf), to = spread(split->first_right_leaf);
      const Signed threshold = Signed(spread(split->threshold) + (kIsPlain ? TileBytes{} : shift));
      BRISK_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        TileBytes bytes = load_as<TileBytes>(line + v * kVectorBytes);
        if constexpr (!kIsPlain) bytes = (bytes & mask) + shift;
        TileBytes goes_right = TileBytes(at[v] == from) & TileBytes(Signed(bytes) > threshold);
        BRISK_KEEP_IN_REGISTER(goes_right);
        at[v] = choose_bytes(goes_right, to, at[v]);
      }
    }
    BRISK_UNROLL
    for (int v = 0; v < kVectors; ++v) store(leaves + row + v * kVectorBytes, at[v]);
  }
}

void pass_tile(const ByteSplit* splits, Index count, const std::int8_t* tile, bool is_plain,
               std::uint8_t* leaves) {
  (is_plain ? pass_splits<true> : pass_splits<false>)(splits, count, tile, leaves);
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
