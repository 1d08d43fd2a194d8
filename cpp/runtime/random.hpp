#pragma once

#include <cstdint>
#include <utility>

#include "runtime/matrix.hpp"

namespace brisk {

// Steele, Lea and Flood's SplitMix64. A stream is named by a seed and a key (a tree, a node, an
// epoch), never by a thread, and gives the same numbers with every standard library.
class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t key) : state_(derive(seed, key)) {}

  static std::uint64_t derive(std::uint64_t seed, std::uint64_t key) {
    return mix(mix(seed + kStep) ^ (key * kStep + 1));
  }

  std::uint64_t next() { return mix(state_ += kStep); }

  // In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  // In [0, bound), with a bias under bound / 2^64.
  Index below(Index bound) {
    return static_cast<Index>((static_cast<unsigned __int128>(next()) * bound) >> 64);
  }

  template <class T>
  void shuffle(T* items, Index count) {
    for (Index i = count - 1; i > 0; --i) std::swap(items[i], items[below(i + 1)]);
  }

 private:
  static constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15;

  static std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint64_t state_;
};

}  // namespace brisk
