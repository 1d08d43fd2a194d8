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

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
