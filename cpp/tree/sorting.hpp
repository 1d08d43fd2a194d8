// Stable sorts of (key, position) pairs.
#pragma once

#include <cstdint>

#include "runtime/buffer.hpp"

namespace brisk::tree {

using Key = std::uint32_t;

// A key in the high half and a position in the low, so that pairs compare as integers.
using Pair = std::uint64_t;

inline Pair pair_of(Key key, Index position) { return Pair{key} << 32 | position; }
inline Key key_of(Pair pair) { return static_cast<Key>(pair >> 32); }
inline std::uint32_t position_of(Pair pair) { return static_cast<std::uint32_t>(pair); }

// Up to this many pairs are sorted by comparing all with all, which vectors do quickly.
constexpr Index kFewPairs = 128;

// Sorts pairs whose keys lie in [low, high]. The result is in `pairs` or in `spare`, of the same
// size, whichever is returned.
Pair* sort_pairs(Pair* pairs, Pair* spare, Index count, Key low, Key high);

}  // namespace brisk::tree
