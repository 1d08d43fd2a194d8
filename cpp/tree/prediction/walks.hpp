// A walk is one row's way down one tree. It is a chain of dependent loads, so several are stepped
// abreast, to overlap their waits. Walks differ in length, so after every few steps those that have
// ended are dropped from the list.
#pragma once

#include <numeric>

#include "runtime/matrix.hpp"
#include "tree/prediction/steps.hpp"

namespace brisk::tree {

// The walks that are under way at once.
class Walks {
 public:
  static constexpr Index kMost = 512;
  static constexpr Index kAbreast = 6;     // as many as the registers hold
  static constexpr int kStepsPerLook = 4;  // at which have ended, after the first

  // Where each walk stands.
  Place places[kMost];

  void list_all(Index count) {
    std::iota(listed_, listed_ + count, 0);
    n_listed_ = count;
  }

  template <class AnyStep>
  void list_unfinished(const AnyStep* steps, Index count) {
    Index kept = 0;
    for (Index walk = 0; walk < count; ++walk) {
      listed_[kept] = static_cast<std::uint16_t>(walk);
      kept += !steps[places[walk]].is_leaf();
    }
    n_listed_ = kept;
  }

  // Takes the first `count` walks down together, a level at a time. Where they share few nodes,
  // most steps miss the cache, and so all of a level's misses overlap.
  template <class AnyStep, class T, class Next>
  [[gnu::noinline]] void descend_levels(const AnyStep* steps, const T* const* rows, Index count,
                                        int n_levels, Next next) {
    for (int level = 0; level < n_levels; ++level) {
      for (Index walk = 0; walk < count; ++walk) {
        const std::size_t place = next(places[walk], rows[walk]);
        __builtin_prefetch(steps + place);
        places[walk] = static_cast<Place>(place);
      }
    }
  }

  // Takes each listed walk to its leaf, by next(place, rows[walk]).
  template <class AnyStep, class T, class Next>
  [[gnu::noinline]] void finish(const AnyStep* steps, const T* const* rows, int first_steps,
                                Next next) {
    Index count = n_listed_;
    for (int n_steps = first_steps; count > 0; n_steps = kStepsPerLook) {
      Index kept = 0, i = 0;
      const auto arrive = [&](std::uint16_t walk, std::size_t place) {
        places[walk] = static_cast<Place>(place);
        listed_[kept] = walk;
        kept += !steps[place].is_leaf();
      };
      for (; i + kAbreast <= count; i += kAbreast) {
        step_abreast(listed_ + i, rows, n_steps, next, arrive);
      }
      for (; i < count; ++i) {
        const std::uint16_t walk = listed_[i];
        arrive(walk, next(next(places[walk], rows[walk]), rows[walk]));
      }
      count = kept;
    }
  }

 private:
  template <class T, class Next, class Arrive>
  [[gnu::always_inline]] void step_abreast(const std::uint16_t* walks, const T* const* rows,
                                           int n_steps, Next next, Arrive arrive) {
    std::size_t at[kAbreast];
    const T* row[kAbreast];
#pragma GCC unroll 16
    for (Index k = 0; k < kAbreast; ++k) at[k] = places[walks[k]], row[k] = rows[walks[k]];
    for (int step = 0; step < n_steps; ++step) {
#pragma GCC unroll 16
      for (Index k = 0; k < kAbreast; ++k) at[k] = next(at[k], row[k]);
    }
#pragma GCC unroll 16
    for (Index k = 0; k < kAbreast; ++k) arrive(walks[k], at[k]);
  }

  std::uint16_t listed_[kMost];
  Index n_listed_ = 0;
};

}  // namespace brisk::tree
