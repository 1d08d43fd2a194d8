// The exact search for the best cut, for any policy that sums rows into integer cells.
//
// Sorting a node's rows by every column is what makes exact trees slow. Here a large node is
// instead counted into buckets of neighbouring keys. The cuts between buckets are scored from the
// counts, and the policy bounds the score of any cut inside a bucket. Only the rows of buckets
// whose bound reaches the best score so far are sorted; for most columns there are none.
//
// A policy has:
//   size(), total_mass()   the node's rows and their mass
//   width()                the number of sums in a cell
//   adder()                a function (cell, row) that adds a row to a cell
//   mass(cell)
//   bound(before, after)   no less than the score of any cut between two left sides
//   Side                   the left side of a cut, made from a cell and filled by add(row); or, for
//                          listed keys, either side, made empty and filled by add_listed(row)
// A side has mass(), score(), and values(): its own first value and the other side's. If scores are
// costly, it also has may_reach(score). A policy may have gather(keys, key, cell), which fills a
// cell with the rows of one key faster than the adder would, and returns their number.
//
// A policy without cells has no adder, mass or bound, and its nodes are always sorted. Its sides
// are made empty, in width() words of scratch, and can remove(row).
#pragma once

#include <bit>

#include "tree/criterion.hpp"

namespace brisk::tree {

// LeafLimits, in a node's own units.
struct SideLimits {
  Index rows = 1;
  Mass mass = 1;
  Bounds bounds = {};
};

template <class Policy>
concept HasCells = requires(const Policy& policy) { policy.adder(); };

template <class Policy>
class CutSearch {
 public:
  CutSearch(const Policy& policy, const SideLimits& limits, const Keys& keys, double floor,
            CutScratch& scratch)
      : policy_(policy),
        least_rows_(limits.rows),
        limits_(limits),
        keys_(keys),
        scratch_(scratch),
        rows_(policy.size()),
        width_(policy.width()),
        best_{floor} {
    scratch.side.ensure(width_);
  }

  Cut best_cut()
    requires(!HasCells<Policy>)
  {
    sweep(sorted_rows(), rows_, Side(policy_, scratch_.side.data()), 0);
    return best_;
  }

  Cut best_cut()
    requires HasCells<Policy>
  {
    const Key span = keys_.high - keys_.low;
    if constexpr (requires { policy_.gather(keys_.of_row, 0, nullptr); }) {
      if (span == 1) {
        const Index rows = policy_.gather(keys_.of_row, keys_.low, scratch_.sums.ensure(width_));
        const Side side(policy_, cell(0), scratch_.side.data());
        if (rows > 0) offer(side, side.score(), keys_.low, rows);
        return best_;
      }
    }
    // Balances the cost of scoring buckets against that of sorting the promising ones.
    const auto wanted = static_cast<Key>(std::min(2048.0, std::sqrt(8.0 * rows_ / width_)));
    if (span < wanted || (span + 1.0) * width_ <= rows_) {
      search_buckets(0);
    } else if (rows_ <= kFewPairs || wanted < 8) {
      search_sorted();
    } else {
      search_buckets(std::bit_width(span / wanted));
    }
    return best_;
  }

  Cut best_listed_cut() {
    search_listed();
    return best_;
  }

  // A Gray code visits the subsets by moving one key at a time. The last key stays on the right.
  Cut best_subset()
    requires HasCells<Policy>
  {
    count_buckets(0);
    Mass* left = cell(0);
    Index left_rows = 0;
    for (Key step = 1; step < Key{1} << keys_.high; ++step) {
      const Key subset = step ^ (step >> 1);
      const int moved = std::countr_zero(step);
      const Mass sign = subset >> moved & 1 ? 1 : -1;
      for (Index k = 0; k < width_; ++k) left[k] += sign * cell(moved + 1)[k];
      left_rows += sign * row_count(moved + 1);
      const Side side(policy_, left, scratch_.side.data());
      offer(side, side.score(), subset, left_rows);
    }
    return best_;
  }

  Cut best_subset()
    requires(!HasCells<Policy>)
  {
    const std::span<const Pair> pairs(sorted_rows(), rows_);
    Side side(policy_, scratch_.side.data());
    Index left_rows = 0;
    for (Key step = 1; step < Key{1} << keys_.high; ++step) {
      const Key subset = step ^ (step >> 1), moved = std::countr_zero(step);
      const bool joins = subset >> moved & 1;
      for (const Pair pair : std::ranges::equal_range(pairs, moved, {}, key_of)) {
        joins ? side.add(position_of(pair)) : side.remove(position_of(pair));
        left_rows += joins ? 1 : -1;
      }
      offer(side, side.score(), subset, left_rows);
    }
    return best_;
  }

 private:
  using Side = typename Policy::Side;

  // The least key has a bucket to itself, since it is often most of a column: zero.
  struct Buckets {
    Key offset;
    int shift;
    Index of(Key key) const { return (key + offset) >> shift; }
    Key last_key(Index bucket) const {
      return (static_cast<Key>(bucket + 1) << shift) - 1 - offset;
    }
  };

  Mass* cell(Index i) { return scratch_.sums.data() + i * width_; }

  // Rows are counted only under a limit on them.
  Index row_count(Index i) const { return least_rows_ > 1 ? scratch_.row_counts[i] : 0; }

  // `side` has so many `rows`.
  [[gnu::always_inline]] void offer(auto& side, double score, Key key, Index rows,
                                    bool is_left = true) {
    if (!(score > best_.score || (score == best_.score && best_.is_found && key < best_.key)))
      return;
    if (least_rows_ > 1 && std::min(rows, rows_ - rows) < least_rows_) return;
    if (std::min(side.mass(), policy_.total_mass() - side.mass()) < limits_.mass) return;
    if (keys_.trend) [[unlikely]] {
      const auto [own, other] = side.values();
      if (!limits_.bounds.admit(is_left ? keys_.trend : -keys_.trend, own, other)) return;
      scratch_.middle = own / 2 + other / 2;
    }
    best_.score = score, best_.key = key, best_.is_found = true;
  }

  // Offers each cut among sorted rows that follow the left side.
  [[gnu::always_inline]] void sweep(const Pair* pairs, Index count, Side side, Index rows_before) {
    for (Index i = 0; i + 1 < count; ++i) {
      side.add(position_of(pairs[i]));
      const bool is_cut = key_of(pairs[i]) != key_of(pairs[i + 1]);
      if constexpr (requires { side.may_reach(0.0); }) {
        if (!is_cut || !side.may_reach(best_.score)) continue;
      }
      const double score = side.score();
      if ((score >= best_.score) & is_cut) [[unlikely]] {
        offer(side, score, key_of(pairs[i]), rows_before + i + 1);
      }
    }
  }

  void sweep_from(const Mass* before, const Pair* pairs, Index count, Index rows_before) {
    sweep(pairs, count, Side(policy_, before, scratch_.side.data()), rows_before);
  }

  const Pair* sorted_rows() {
    Pair* pairs = scratch_.pairs.ensure(rows_);
    for (Index i = 0, rows = rows_; i < rows; ++i) pairs[i] = pair_of(keys_.of_row[i], i);
    return sort_pairs(pairs, scratch_.spare.ensure(rows_), rows_, keys_.low, keys_.high);
  }

  void search_sorted() {
    std::fill_n(scratch_.sums.ensure(width_), width_, 0);
    sweep_from(cell(0), sorted_rows(), rows_, 0);
  }

  // A cut scores the same from either side, so each is scored from the one without the unlisted
  // rows, which are never read.
  void search_listed() {
    const Index n_listed = std::ssize(keys_.listed);
    const Key* keys = keys_.of_row;
    const Key rest = keys[n_listed < rows_ ? n_listed : 0];
    Pair* pairs = scratch_.pairs.ensure(n_listed);
    Index count = 0, n_below = 0;
    Key low = keys_.high, high = keys_.low;
    for (Index i = 0; i < n_listed; ++i) {
      pairs[count] = pair_of(keys[i], keys_.listed[i]);
      count += keys[i] != rest;
      n_below += keys[i] < rest;
      low = std::min(low, keys[i] == rest ? low : keys[i]);
      high = std::max(high, keys[i] == rest ? high : keys[i]);
    }
    if (count > 1) pairs = sort_pairs(pairs, scratch_.spare.ensure(count), count, low, high);
    if (n_below > 0) {
      Side side(policy_, scratch_.side.data());
      for (Index i = 0; i < n_below; ++i) {
        side.add_listed(position_of(pairs[i]));
        if (i + 1 < n_below && key_of(pairs[i + 1]) == key_of(pairs[i])) continue;
        offer(side, side.score(), key_of(pairs[i]), i + 1);
      }
    }
    Side side(policy_, scratch_.side.data());
    for (Index i = count - 1; i >= n_below; --i) {
      side.add_listed(position_of(pairs[i]));
      const Key before = i > n_below ? key_of(pairs[i - 1]) : rest;
      if (before != key_of(pairs[i])) offer(side, side.score(), before, count - i, false);
    }
  }

  // Leaves cell 0 empty, and bucket b in cell b + 1.
  Buckets count_buckets(int shift) {
    const Buckets buckets{(Key{1} << shift) - 1 - keys_.low, shift};
    const Index cells = buckets.of(keys_.high) + 2, rows = rows_, width = width_;
    const Key* keys = keys_.of_row;
    std::fill_n(scratch_.sums.ensure(cells * width), cells * width, 0);
    Mass* first = cell(1);
    const auto add = policy_.adder();
#pragma GCC unroll 4
    for (Index i = 0; i < rows; ++i) add(first + buckets.of(keys[i]) * width, i);
    if (least_rows_ > 1) {
      std::uint32_t* counts = scratch_.row_counts.ensure(cells);
      std::fill_n(counts, cells, 0);
      for (Index i = 0; i < rows; ++i) ++counts[buckets.of(keys[i]) + 1];
    }
    return buckets;
  }

  void search_buckets(int shift) {
    const Buckets buckets = count_buckets(shift);
    const Index count = buckets.of(keys_.high) + 1;
    // From here on, cell b holds all that lies before bucket b.
    for (Index b = 0; b < count; ++b) {
      const Mass* before = cell(b);
      Mass* after = cell(b + 1);
      const bool is_empty = policy_.mass(after) == 0;
      for (Index k = 0, width = policy_.width(); k < width; ++k) after[k] += before[k];
      if (least_rows_ > 1) scratch_.row_counts[b + 1] += scratch_.row_counts[b];
      if (is_empty || b + 1 == count) continue;
      const Side side(policy_, after, scratch_.side.data());
      offer(side, side.score(), buckets.last_key(b), row_count(b + 1));
    }
    if (shift == 0) return;

    bool* is_promising = scratch_.is_promising.ensure(count);
    bool any = is_promising[0] = false;
    for (Index b = 1; b < count; ++b) {
      any |= is_promising[b] = policy_.bound(cell(b), cell(b + 1)) >= best_.score;
    }
    if (any) refine(buckets, is_promising);
  }

  void refine(const Buckets buckets, const bool* is_promising) {
    Pair* pairs = scratch_.pairs.ensure(rows_);
    const Key* keys = keys_.of_row;
    Index count = 0;
    for (Index begin = 0, rows = rows_; begin < rows; begin += 64) {
      std::uint64_t chosen = 0;
      for (Index i = std::min(begin + 64, rows); i-- > begin;)
        chosen = 2 * chosen + is_promising[buckets.of(keys[i])];
      for (; chosen; chosen &= chosen - 1) {
        const Index i = begin + std::countr_zero(chosen);
        pairs[count++] = pair_of(keys[i], i);
      }
    }
    if (count < 2) return;
    const auto [least, most] = std::ranges::minmax(std::span(pairs, count));
    pairs = sort_pairs(pairs, scratch_.spare.ensure(count), count, key_of(least), key_of(most));
    for (Index begin = 0, end = 1; begin < count; begin = end++) {
      const Index b = buckets.of(key_of(pairs[begin]));
      while (end < count && is_adjacent(buckets, pairs[end - 1], pairs[end])) ++end;
      sweep_from(cell(b), pairs + begin, end - begin, row_count(b));
    }
  }

  // No bucket lies between them, so one sweep covers both.
  static bool is_adjacent(const Buckets& buckets, Pair first, Pair second) {
    return buckets.of(key_of(second)) <= buckets.of(key_of(first)) + 1;
  }

  const Policy& policy_;
  const Index least_rows_;
  const SideLimits& limits_;
  const Keys& keys_;
  CutScratch& scratch_;
  const Index rows_;
  const Index width_;
  Cut best_;
};

}  // namespace brisk::tree
