// A node as the walkers read it: what to compare, and where to go next.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

namespace brisk::tree {

// Values are compared as keys: unsigned integers in the same order. That takes a fraction of the
// time of comparing floats, and every step waits for it.
template <class Key, class T>
constexpr Key key_of(T value) {
  constexpr int kSignPlace = 8 * sizeof(Key) - 1;
  const auto bits = std::bit_cast<Key>(std::conditional_t<sizeof(Key) == 4, float, double>(value));
  return bits ^ (-(bits >> kSignPlace) | Key{1} << kSignPlace);
}

inline double value_of(std::uint64_t key) {
  return std::bit_cast<double>(key >> 63 ? key ^ std::uint64_t{1} << 63 : ~key);
}

// A node's place in a table of steps, which holds all trees.
using Place = std::uint32_t;

// A row moves on by `jump` places, or by one more if its key is above the threshold. A leaf has no
// jump and a threshold that no value exceeds, so a walk may step on without asking if it has ended.
// Any key from that of infinity on will do, which leaves room for the leaf's number.
template <class KeyType, class Whole>
struct Step {
  using Key = KeyType;
  static constexpr Key kInfiniteKey = key_of<Key>(HUGE_VAL);
  static constexpr Key kLastLeafNumber = ~kInfiniteKey;

  static Step leaf(std::uint32_t number) { return {kInfiniteKey + number, 0, 0}; }
  bool is_leaf() const { return jump == 0; }
  // Among the leaves of its tree.
  std::uint32_t leaf_number() const { return static_cast<std::uint32_t>(threshold - kInfiniteKey); }

  Key threshold;
  Whole feature;
  Whole jump;
};

using WideStep = Step<std::uint64_t, std::uint32_t>;
// Half the size, for float32 rows.
using NarrowStep = Step<std::uint32_t, std::uint16_t>;

// The next place, given the row's key in the step's feature.
template <class AnyStep>
[[gnu::always_inline]] inline std::size_t step_on(const AnyStep* steps, std::size_t place,
                                                  typename AnyStep::Key key) {
  // The empty statements keep the compiler from spending an instruction on the step's address.
  asm("" : "+r"(place));
  const auto threshold = steps[place].threshold;
  asm("" : "+r"(place));
  return place + steps[place].jump + (threshold < key);
}

}  // namespace brisk::tree
