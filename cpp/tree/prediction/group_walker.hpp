// The walker for many plain rows: without gaps, in trees without categories.
//
// It first turns the rows into keys, in groups that are stored column by column. A group then goes
// down a tree in three stages:
//   1. the crown, whose few nodes are all tested, on whole vectors of rows
//   2. on to the tree's usual depth, with all rows taking the same number of steps
//   3. the rest of the way, for the rows that are not yet at a leaf
#pragma once

#include "runtime/buffer.hpp"
#include "simd/dispatch.hpp"
#include "tree/prediction/flat_trees.hpp"
#include "tree/prediction/walks.hpp"

namespace brisk::tree {

using simd::kGroupRows;

// Grouping costs about a cycle for each column, which the trees must win back.
inline bool is_worth_grouping(const FlatTrees& trees, Index n_rows) {
  return n_rows >= 2 * kGroupRows && trees.n_features() < 5 * trees.n_trees();
}

template <class AnyStep>
class GroupWalker {
 public:
  template <class T>
  GroupWalker(const FlatTrees& trees, const AnyStep* steps, std::span<const T* const> rows)
      : trees_(trees),
        steps_(steps),
        n_rows_(std::ssize(rows)),
        groups_(round_up(n_rows_, kGroupRows) * trees.n_features(), 0),
        lanes_(n_rows_) {
    const Index cols = trees.n_features();
    for (Index i = 0; i < n_rows_; ++i) {
      Key* lane = &groups_[(i - i % kGroupRows) * cols + i % kGroupRows];
      for (Index j = 0; j < cols; ++j) lane[j * kGroupRows] = key_of<Key>(rows[i][j]);
      lanes_[i] = lane;
    }
  }

  // As RowWalker::walk().
  template <class Use>
  void walk(Job& job, Use use) {
    Leaf leaves[Walks::kMost];
    for (Index tree = 0; tree < trees_.n_trees(); ++tree) {
      job.checkpoint();
      const simd::Crown<Key> crown = crown_of(tree);
      for (Index first = 0; first < n_rows_; first += Walks::kMost) {
        const Index count = std::min(Walks::kMost, n_rows_ - first);
        descend(tree, crown, first, count);
        trees_.find_leaves(steps_, tree, walks_.places, count, leaves);
        use(tree, first, std::span<const Leaf>(leaves, count));
      }
    }
  }

 private:
  using Key = typename AnyStep::Key;

  struct NextInLane {
    const AnyStep* steps;
    std::size_t operator()(std::size_t place, const Key* lane) const {
      return step_on(steps, place, lane[steps[place].feature * kGroupRows]);
    }
  };

  // A leaf above the last level stands for its whole branch, since nothing exceeds its threshold.
  simd::Crown<Key> crown_of(Index tree) const {
    simd::Crown<Key> crown;
    const int n_exits = 1 << kernel_.levels;
    Place places[2 * std::size(crown.exits)] = {0, trees_.root(tree)};
    for (int n = 1; n < n_exits; ++n) {
      const AnyStep& step = steps_[places[n]];
      crown.thresholds[n] = step.threshold;
      crown.offsets[n] = step.feature * kGroupRows;
      places[2 * n] = places[n] + step.jump;
      places[2 * n + 1] = places[2 * n] + !step.is_leaf();
    }
    std::copy_n(places + n_exits, n_exits, crown.exits);
    return crown;
  }

  void descend(Index tree, const simd::Crown<Key>& crown, Index first, Index count) {
    const NextInLane next{steps_};
    for (Index i = 0; i < count; i += kGroupRows) {
      const Key* group = lanes_[first + i];
      if (tree + 1 < trees_.n_trees()) prefetch_share(tree + 1, first + i);
      kernel_.descend(crown, group, walks_.places + i);
      step_group(group, walks_.places + i, trees_.usual_depth(tree) - kernel_.levels, next);
    }
    walks_.list_unfinished(steps_, count);
    walks_.finish(steps_, &lanes_[first], Walks::kStepsPerLook, next);
  }

  // Neighbouring rows share a pointer, which leaves the registers to the places.
  [[gnu::noinline]] static void step_group(const Key* group, Place* places, int n_steps,
                                           NextInLane next) {
    constexpr Index kAbreast = 8;
    for (Index i = 0; i < kGroupRows; i += kAbreast, group += kAbreast, places += kAbreast) {
      std::size_t at[kAbreast];
#pragma GCC unroll 16
      for (Index k = 0; k < kAbreast; ++k) at[k] = places[k];
      for (int step = n_steps; step > 0; --step) {
        asm("" : "+r"(group));
#pragma GCC unroll 16
        for (Index k = 0; k < kAbreast; ++k) at[k] = next(at[k], group + k);
      }
#pragma GCC unroll 16
      for (Index k = 0; k < kAbreast; ++k) places[k] = static_cast<Place>(at[k]);
    }
  }

  // Each group fetches its share of a tree, so that the whole is in the cache when its turn comes.
  // These two must be inlined, or GCC drops the calls as having no effect.
  [[gnu::always_inline]] void prefetch_share(Index tree, Index first_row) const {
    const double from = first_row * share_per_row_;
    const double to = std::min(n_rows_, first_row + kGroupRows) * share_per_row_;
    const std::span steps(steps_ + trees_.root(tree), steps_ + trees_.root(tree + 1));
    const auto values =
        trees_.leaf_values().of_leaves(trees_.first_leaf(tree), trees_.first_leaf(tree + 1));
    prefetch_part(std::as_bytes(steps), from, to);
    prefetch_part(std::as_bytes(values), from, to);
  }

  [[gnu::always_inline]] static void prefetch_part(std::span<const std::byte> bytes, double from,
                                                   double to) {
    // With more than two lines for each row, most of them would never be read.
    if ((to - from) * bytes.size() > 2 * tuning::kCacheLineBytes * kGroupRows) return;
    const auto end = static_cast<Index>(to * bytes.size());
    for (auto at = static_cast<Index>(from * bytes.size()); at < end;
         at += tuning::kCacheLineBytes) {
      __builtin_prefetch(&bytes[at], 0, 2);
    }
  }

  const FlatTrees& trees_;
  const AnyStep* const steps_;
  const simd::CrownKernel<Key>& kernel_ = simd::crown_kernel<Key>();
  const Index n_rows_;
  const double share_per_row_ = 1.0 / n_rows_;
  Buffer<Key> groups_;
  Buffer<const Key*> lanes_;  // each row's first key; the next is kGroupRows further on
  Walks walks_;
};

}  // namespace brisk::tree
