// The predictor's inner loops, over any table of steps; see Predictor::Step.
#pragma once

#include <bit>
#include <cmath>
#include <type_traits>

#include "simd/dispatch.hpp"

namespace brisk::tree {

constexpr Index kWalks = 512;   // under way at once
constexpr Index kAbreast = 6;   // of those, stepped together: as many as the registers hold
constexpr int kLaterSteps = 4;  // between looks at which walks have ended

template <class Step>
using KeyOf = decltype(Step::threshold);

// Comparing integers takes a fraction of the time of comparing floats, and every step waits for it.
template <class Key, class T>
constexpr Key key_of(T value) {
  constexpr int kSignPlace = 8 * sizeof(Key) - 1;
  const auto bits = std::bit_cast<Key>(std::conditional_t<sizeof(Key) == 4, float, double>(value));
  return bits ^ (-(bits >> kSignPlace) | Key{1} << kSignPlace);
}

inline double value_of(std::uint64_t key) {
  return std::bit_cast<double>(key >> 63 ? key ^ std::uint64_t{1} << 63 : ~key);
}

template <class Key>
constexpr Key kFirstLeaf = key_of<Key>(HUGE_VAL);

template <class Step>
[[gnu::always_inline]] inline std::size_t step_on(const Step* table, std::size_t node,
                                                  KeyOf<Step> key) {
  // The empty statements keep the compiler from spending an instruction on the node's address.
  asm("" : "+r"(node));
  const KeyOf<Step> threshold = table[node].threshold;
  asm("" : "+r"(node));
  return node + table[node].jump + (threshold < key);
}

// Moves every row of a group some steps on. Neighbouring rows share a pointer, which leaves the
// registers to the nodes.
template <class Key, class Next>
[[gnu::noinline]] void step_group(const Key* group, std::uint32_t* nodes, int steps, Next next) {
  constexpr Index kRows = 8;
  for (Index first = 0; first < simd::kGroupRows; first += kRows, group += kRows, nodes += kRows) {
    std::size_t at[kRows];
#pragma GCC unroll 16
    for (Index k = 0; k < kRows; ++k) at[k] = nodes[k];
    for (int step = steps; step > 0; --step) {
      asm("" : "+r"(group));
#pragma GCC unroll 16
      for (Index k = 0; k < kRows; ++k) at[k] = next(at[k], group + k);
    }
#pragma GCC unroll 16
    for (Index k = 0; k < kRows; ++k) nodes[k] = static_cast<std::uint32_t>(at[k]);
  }
}

template <class Step>
Index list_unfinished(const Step* table, const std::uint32_t* nodes, Index count,
                      std::uint16_t* walking) {
  Index listed = 0;
  for (Index i = 0; i < count; ++i) {
    walking[listed] = static_cast<std::uint16_t>(i);
    listed += table[nodes[i]].jump != 0;
  }
  return listed;
}

// Takes each listed walk i from nodes[i] to its leaf, by next(node, rows[i]).
template <class Step, class T, class Next>
[[gnu::noinline]] void finish_walks(const Step* table, const T* const* rows, std::uint32_t* nodes,
                                    std::uint16_t* walking, Index count, int first_steps,
                                    Next next) {
  for (int steps = first_steps; count > 0; steps = kLaterSteps) {
    Index remaining = 0, i = 0;
    for (; i + kAbreast <= count; i += kAbreast) {
      std::size_t at[kAbreast];
      const T* row[kAbreast];
#pragma GCC unroll 16
      for (Index k = 0; k < kAbreast; ++k) {
        at[k] = nodes[walking[i + k]];
        row[k] = rows[walking[i + k]];
      }
      for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 16
        for (Index k = 0; k < kAbreast; ++k) at[k] = next(at[k], row[k]);
      }
#pragma GCC unroll 16
      for (Index k = 0; k < kAbreast; ++k) {
        const std::uint16_t walk = walking[remaining] = walking[i + k];
        nodes[walk] = static_cast<std::uint32_t>(at[k]);
        remaining += table[at[k]].jump != 0;
      }
    }
    for (; i < count; ++i) {
      const std::uint16_t walk = walking[remaining] = walking[i];
      nodes[walk] = static_cast<std::uint32_t>(next(next(nodes[walk], rows[walk]), rows[walk]));
      remaining += table[nodes[walk]].jump != 0;
    }
    count = remaining;
  }
}

}  // namespace brisk::tree
