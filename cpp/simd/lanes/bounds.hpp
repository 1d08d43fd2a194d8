// Counting lanes into buckets, and bounding the score of every cut between and within those.
#pragma once

#include "simd/lanes/rows.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

BRISK_INLINE Floats to_floats(Ints x) { return __builtin_convertvector(x, Floats); }

// Calls add(i, cells) for each row, with its cell in each lane. Rows have one of `n_kinds` kinds.
template <class Kind, class Add>
BRISK_INLINE void count(const LaneRanks& ranks, const LaneBuckets& buckets, std::int32_t n_kinds,
                        Kind kind_of, Add add) {
  const Floats last = broadcast(static_cast<float>(buckets.count - 1));
  const char* short_rows = ranks.short_rows;
  const std::uint32_t* rows = ranks.rows;
  const Index n_rows = ranks.n_rows, stride = ranks.strides[0];
  for (int part = 0; part < ranks.count; part += kPart) {
    const Ints gap = load(ranks.gaps + part), low = load(buckets.lows + part);
    const Ints lanes = vector_of<Ints>([&](int l) { return part + l; });
    const Floats scale = load(buckets.scales + part);
    for (Index begin = 0; begin < n_rows; begin += kChunkRows) {
      const Index end = least_of(begin + kChunkRows, n_rows);
      Ints cells[kChunkRows];
      for_ranks(ranks, part, begin, end, [&](Index i, Ints rank) { cells[i - begin] = rank; });
      for (Index i = begin; i < end; ++i) {
        static_assert(kGapBucket == 0 && kZeroBucket == kFirstSharedBucket - 1);
        const Ints rank = cells[i - begin];
        const Floats place = lesser(to_floats(greater(rank - low, Ints{})) * scale, last);
        const Ints bucket =
            (__builtin_convertvector(place, Ints) + kFirstSharedBucket + (rank == 0)) &
            (rank != gap);
        cells[i - begin] = bucket * (n_kinds * kColumnLanes) + kind_of(i) * kColumnLanes + lanes;
      }
      for (Index i = begin; i < end; ++i) {
        if (short_rows && i + kChunkRows < n_rows) {
          const char* next = short_rows + rows[(i + kChunkRows) * kRowStep] * stride;
          __builtin_prefetch(next), __builtin_prefetch(next + stride - 1);
        }
        // Read before the first store, no place has to wait for one.
        Index places[kPart];
        BRISK_UNROLL
        for (int l = 0; l < kPart; ++l) places[l] = lanes_of(cells + (i - begin))[l];
        add(i, places);
      }
    }
  }
}

void count_classes(const LaneRanks& ranks, const LaneBuckets& buckets, Index n_classes,
                   const std::uint32_t* classes, const std::int64_t* masses, int shift,
                   std::int32_t* cells) {
  const auto class_of = [=](Index i) { return static_cast<std::int32_t>(classes[i]); };
  count(ranks, buckets, static_cast<std::int32_t>(n_classes), class_of,
        [=](Index i, const Index* places) {
          const auto mass = static_cast<std::int32_t>(masses[i] >> shift);
          BRISK_UNROLL
          for (int l = 0; l < kPart; ++l) cells[places[l]] += mass;
        });
}

void count_pairs(const LaneRanks& ranks, const LaneBuckets& buckets, const std::int64_t* pairs,
                 std::int64_t* cells) {
  using Pair = Vector<std::int64_t, 2>;
  const auto is_negative = [=](Index i) { return std::int32_t{pairs[2 * i + 1] < 0}; };
  count(ranks, buckets, 2, is_negative, [=](Index i, const Index* places) {
    const Pair pair = load_as<Pair>(pairs + 2 * i);
    BRISK_UNROLL
    for (int l = 0; l < kPart; ++l) {
      std::int64_t* cell = cells + 2 * places[l];
      store(cell, load_as<Pair>(cell) + pair);
    }
  });
}

// Apart from rounding, within kLogError for a positive x. That of zero is finite.
constexpr float kLogError = 3e-6f;
BRISK_INLINE Floats log2_of(Floats x) {
  constexpr std::int32_t kRootOfHalf = 0x3f3504f3;
  constexpr float kFit[] = {0.32209280f, -0.36770487f, 0.47932369f, -0.72112250f, 1.44271588f};
  const Ints shifted = Ints(x) - kRootOfHalf;
  const Floats t = Floats((shifted & 0x7fffff) + kRootOfHalf) - 1;
  Floats sum = broadcast(-0.20530365f);
  BRISK_UNROLL
  for (const float factor : kFit) sum = multiply_add(sum, t, broadcast(factor));
  return multiply_add(sum, t, to_floats(shifted >> 23));
}

// f(x) + f(total - x), where f(x) = x log x.
BRISK_INLINE Floats both_terms(Ints x, std::int32_t total) {
  const Floats left = to_floats(x), right = to_floats(total - x);
  return multiply_add(left, log2_of(left), right * log2_of(right));
}

// One bucket of a part's lanes. The left side grows from `first` to `last` as it passes.
struct Passage {
  const std::int32_t* added;  // for each class, by lanes
  Ints first, last;
  Ints is_fine;  // where only the cut after it counts
  bool are_all_fine;
};

// The highest bound(passage) over the buckets, with the gaps on either side. start(gaps) sets the
// left side, to the masses in a bucket or, for null, to nothing.
template <class Start, class Bound>
BRISK_INLINE Floats highest_bound(const LaneBuckets& buckets, const ClassCells& cells, int part,
                                  Start start, Bound bound) {
  const auto bucket = [&](Index b) { return cells.cells + b * cells.count * kColumnLanes + part; };
  const auto mass_in = [&](Index b) {
    Ints mass = {};
    for (Index k = 0; k < cells.count; ++k) mass += load(bucket(b) + k * kColumnLanes);
    return mass;
  };
  const Ints is_fine = load(buckets.is_fine + part);
  const bool are_all_fine = lane_bits(~is_fine) == 0;
  Floats highest = broadcast(-__builtin_inff());
  for (int gaps_left = 0; gaps_left <= buckets.has_gaps; ++gaps_left) {
    start(gaps_left ? bucket(kGapBucket) : nullptr);
    Ints first = gaps_left ? mass_in(kGapBucket) : Ints{};
    for (Index b = kZeroBucket; b < kFirstSharedBucket + buckets.count; ++b) {
      const Ints last = first + mass_in(b);
      const bool is_zero = b == kZeroBucket;
      highest = greater(highest, bound(Passage{bucket(b), first, last, is_fine | -is_zero,
                                               are_all_fine || is_zero}));
      first = last;
    }
  }
  return highest;
}

// As in Entropy::bound: the sides' term is at least its tangent, and each class is then best at
// one of its two ends.
void bound_entropy(const LaneBuckets& buckets, const ClassCells& given, float* bounds) {
  const ClassCells cells = given;
  const Index n_classes = cells.count;
  std::int32_t *lefts = cells.scratch, *terms = lefts + n_classes * kPart;
  for (int part = 0; part < buckets.n_lanes; part += kPart) {
    const auto start = [&](const std::int32_t* gaps) {
      for (Index k = 0; k < n_classes; ++k) {
        const Ints left = gaps ? load(gaps + k * kColumnLanes) : Ints{};
        store(lefts + k * kPart, left), store(terms + k * kPart, both_terms(left, cells.totals[k]));
      }
    };
    const auto bound = [&](const Passage& bucket) __attribute__((always_inline)) {
      Floats inside = {}, slope = {}, after = -both_terms(bucket.last, cells.mass);
      if (!bucket.are_all_fine) {
        const Floats left = to_floats(bucket.first), right = to_floats(cells.mass - bucket.first);
        const auto log_of_mean = [](Floats a, Ints b) {
          return log2_of(greater((a + to_floats(b)) * 0.5f, broadcast(0x1p-10f)));
        };
        const Floats on_left = log_of_mean(left, bucket.last);
        const Floats on_right = log_of_mean(right, cells.mass - bucket.last);
        inside = -multiply_add(left, on_left, right * on_right), slope = on_right - on_left;
      }
      for (Index k = 0; k < n_classes; ++k) {
        const Ints added = load(bucket.added + k * kColumnLanes);
        const Ints left = load(lefts + k * kPart) + added;
        const Floats term = both_terms(left, cells.totals[k]);
        after += term;
        inside += greater(load_as<Floats>(terms + k * kPart),
                          multiply_add(slope, to_floats(added), term));
        store(lefts + k * kPart, left), store(terms + k * kPart, term);
      }
      return bucket.is_fine < 0 ? after : inside;
    };
    // No partial sum exceeds mass * (log mass + 11), and each class adds one rounding to the few
    // that every term has. The constant is for a tangent that was moved off an end.
    const Floats mass = broadcast(static_cast<float>(cells.mass));
    const Floats rounding = (log2_of(mass) + 11) * (0x1p-24f * static_cast<float>(n_classes + 24));
    const Floats error = mass * (rounding + 4 * kLogError) + 0.01f;
    store(bounds + part, highest_bound(buckets, cells, part, start, bound) + error);
  }
}

// As in Gini::bound: with d the excess of a class on the left over its even share, a cut gains
// sum d^2 / n on each side, and |d| <= n.
void bound_gini(const LaneBuckets& buckets, const ClassCells& given, float* bounds) {
  const ClassCells cells = given;
  const Index n_classes = cells.count;
  std::int32_t* lefts = cells.scratch;
  const auto mass = static_cast<float>(cells.mass), per_mass = 1 / mass;
  for (int part = 0; part < buckets.n_lanes; part += kPart) {
    const auto start = [&](const std::int32_t* gaps) {
      for (Index k = 0; k < n_classes; ++k) {
        store(lefts + k * kPart, gaps ? load(gaps + k * kColumnLanes) : Ints{});
      }
    };
    const auto bound = [&](const Passage& bucket) __attribute__((always_inline)) {
      const Ints first = bucket.is_fine < 0 ? bucket.last : bucket.first;
      Floats squares = {}, lengths = {};
      for (Index k = 0; k < n_classes; ++k) {
        const Ints added = load(bucket.added + k * kColumnLanes);
        const Ints after = load(lefts + k * kPart) + added, open = added & ~bucket.is_fine;
        const auto total = static_cast<float>(cells.totals[k]), share = total * per_mass;
        const Floats most = to_floats(after) - share * to_floats(first + open);
        const Floats least = to_floats(after - open) - share * to_floats(bucket.last - open);
        // Both terms of each difference are at most the class's total, which so limits rounding.
        const Floats excess = greater(most, -least) + 0x1p-20f * total;
        squares = multiply_add(excess, excess, squares), lengths += excess;
        store(lefts + k * kPart, after);
      }
      const Ints one = broadcast(1);
      return lesser(lengths, squares / to_floats(greater(first, one))) +
             lesser(lengths, squares / to_floats(greater(cells.mass - bucket.last, one)));
    };
    const float rounding = 1 + 0x1p-23f * static_cast<float>(n_classes + 8);
    store(bounds + part, highest_bound(buckets, cells, part, start, bound) * rounding);
  }
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
