// The weighted median of a set of rows that changes one row at a time.
//
// The node's rows are sorted by target once, and a set has a bit for each. A change seldom moves
// the median by more than one member, so it walks there. Very uneven weights can make those walks
// long; the set then keeps a Fenwick tree over its words, which bounds a step by log n.
#pragma once

#include <bit>

#include "tree/criterion.hpp"

namespace brisk::tree {

using Moment = __int128;  // a mass times a level

inline double as_double(Moment x) {
  // Halves of 63 bits convert in one instruction each.
  const Moment size = x < 0 ? -x : x;
  const double value = static_cast<Mass>(size >> 63) * 0x1p63 + static_cast<Mass>(size & INT64_MAX);
  return x < 0 ? -value : value;
}

// A row, with its target in fixed point.
struct Point {
  Mass mass;
  Mass level;
};

struct Heft {
  Mass mass = 0;
  Moment moment = 0;

  void add(Mass more, Mass level) { mass += more, moment += Moment{more} * level; }
  void add(const Heft& other) { mass += other.mass, moment += other.moment; }
};

// A set, and how much of it lies before some place in the sorted rows.
struct MedianStart {
  Heft all, below;
  Index place = 0;
};

inline Index words_for(Index rows) { return (rows + 63) / 64; }

// The members are the rows whose bit is `kBit`, so one array serves both sides of a cut.
template <bool kBit>
class RunningMedian {
 public:
  RunningMedian() = default;
  RunningMedian(std::span<const Point> sorted, const std::uint64_t* bits, const MedianStart& start)
      : points_(sorted.data()),
        size_(std::ssize(sorted)),
        bits_(bits),
        all_(start.all),
        below_(start.below),
        place_(start.place),
        patience_(2 * size_) {}

  // The caller flips the row's bit. `mass` is negative if the row leaves.
  void change(Index place, Mass mass, Mass level) {
    all_.add(mass, level);
    below_.add(mass & -Mass{place < place_}, level);
    patience_ += kStepsPerChange;
    if (!sums_.empty()) [[unlikely]] {
      for (Index w = place / 64 + 1; w < std::ssize(sums_); w += w & -w) sums_[w].add(mass, level);
    }
  }

  const Heft& all() const { return all_; }

  // Of a set that is not empty: the sum of its moments, less its absolute error about its median.
  Moment closeness() {
    settle();
    return 2 * below_.moment - Moment{points_[place_].level} * (2 * below_.mass - all_.mass);
  }

  // The places of the lower median and of the upper.
  std::pair<Index, Index> medians() {
    settle();
    const bool is_even = 2 * (below_.mass + points_[place_].mass) == all_.mass;
    return {place_, is_even ? first_from(place_ + 1) : place_};
  }

 private:
  // On average, a walk this long costs as much as the Fenwick tree.
  static constexpr Index kStepsPerChange = 16;

  std::uint64_t word(Index w) const { return kBit ? bits_[w] : ~bits_[w]; }

  // There must be such a member.
  Index first_from(Index place) {
    Index w = place >> 6;
    std::uint64_t members = word(w) & ~std::uint64_t{0} << (place & 63);
    for (; !members; --patience_) members = word(++w);
    return 64 * w + std::countr_zero(members);
  }
  Index last_before(Index place) {
    Index w = --place >> 6;
    std::uint64_t members = word(w) & ~std::uint64_t{0} >> (63 - (place & 63));
    for (; !members; --patience_) members = word(--w);
    return 64 * w + 63 - std::countl_zero(members);
  }

  // Moves to the first member at which half of the mass is reached.
  [[gnu::always_inline]] void settle() {
    if (patience_ < 0 || !sums_.empty()) [[unlikely]] {
      jump();
    }
    for (; 2 * below_.mass >= all_.mass; --patience_) {
      place_ = last_before(place_);
      below_.add(-points_[place_].mass, points_[place_].level);
    }
    for (;; ++place_, --patience_) {
      const Point point = points_[place_ = first_from(place_)];
      if (2 * (below_.mass + point.mass) >= all_.mass) return;
      below_.add(point.mass, point.level);
    }
  }

  // Moves to the start of the median's word.
  [[gnu::noinline]] void jump() {
    const Index words = words_for(size_);
    if (sums_.empty()) {
      sums_.resize(words + 1);
      for (Index i = 0; i < size_; ++i) {
        if (word(i / 64) >> i % 64 & 1) sums_[i / 64 + 1].add(points_[i].mass, points_[i].level);
      }
      for (Index w = 1; w <= words; ++w) {
        if (const Index parent = w + (w & -w); parent <= words) sums_[parent].add(sums_[w]);
      }
    }
    below_ = {};
    Index w = 0;
    for (Index step = std::bit_floor(static_cast<std::uint64_t>(words)); step > 0; step /= 2) {
      if (w + step > words || 2 * (below_.mass + sums_[w + step].mass) >= all_.mass) continue;
      below_.add(sums_[w += step]);
    }
    place_ = 64 * w;
  }

  const Point* points_ = nullptr;
  Index size_ = 0;
  const std::uint64_t* bits_ = nullptr;
  Heft all_, below_;  // the members, and those before `place_`
  Index place_ = 0;
  Index patience_ = 0;  // the steps that walks may yet take
  std::vector<Heft> sums_;
};

}  // namespace brisk::tree
