// The best cut of sorted lanes. Each score is rounded exactly as its criterion rounds it.
#pragma once

#include "simd/lanes/rows.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

constexpr double kNoScore = -__builtin_inf();

BRISK_INLINE Doubles to_doubles(Longs x) {
#if defined(__x86_64__) && !defined(__AVX512DQ__)
  // Each half becomes the mantissa of a power of two, and only their sum is rounded.
  const Doubles low = Doubles((x & 0xffffffff) | 0x4330000000000000);
  const Doubles high = Doubles(Longs(Vector<std::uint64_t>(x) >> 32) ^ 0x4530000080000000);
  return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
#else
  return __builtin_convertvector(x, Doubles);
#endif
}

BRISK_INLINE Doubles to_doubles(Ints x, int half) {
#if defined(BRISK_AVX2)
  return _mm256_cvtepi32_pd(half ? _mm256_extracti128_si256(__m256i(x), 1)
                                 : _mm256_castsi256_si128(__m256i(x)));
#else
  return vector_of<Doubles>([&](int l) { return static_cast<double>(x[half * kHalf + l]); });
#endif
}

// Whether the next row has another key, and so a cut may follow row i.
BRISK_INLINE Ints ends_run(const std::int32_t* items, Index i, int tag_bits) {
  return (load(items + i * kColumnLanes) | ((1 << tag_bits) - 1)) <
         load(items + (i + 1) * kColumnLanes);
}

// The first of the best cuts, for each of half a part's lanes.
struct Leaders {
  Doubles scores = broadcast(kNoScore);
  Longs lasts = {};

  BRISK_INLINE void offer(Index last, Doubles score, Longs is_cut) {
    const Longs is_better = is_cut & Longs(score > scores);
    scores = is_better < 0 ? score : scores;
    lasts = is_better < 0 ? broadcast(last) : lasts;
  }

  BRISK_INLINE void improve(LaneCut& best, int first_lane, int count) const {
    for (int l = 0; l < kHalf && first_lane + l < count; ++l) {
      if (scores[l] > best.score) {
        best = {scores[l], first_lane + l, static_cast<std::int32_t>(lasts[l])};
      }
    }
  }
};

// The masses and the amounts of the rows that half a part's items name.
BRISK_INLINE void load_pairs(const std::int64_t* pairs, const std::int32_t* items, int tag_mask,
                             Longs& masses, Longs& amounts) {
  using Pair = Vector<std::int64_t, 2>;
  const auto pair = [&](int l) { return load_as<Pair>(pairs + 2 * Index{items[l] & tag_mask}); };
#if BRISK_VECTOR_BYTES == 32
  const Longs even = __builtin_shufflevector(pair(0), pair(2), 0, 1, 2, 3);
  const Longs odd = __builtin_shufflevector(pair(1), pair(3), 0, 1, 2, 3);
  masses = __builtin_shufflevector(even, odd, 0, 4, 2, 6);
  amounts = __builtin_shufflevector(even, odd, 1, 5, 3, 7);
#else
  masses = __builtin_shufflevector(pair(0), pair(1), 0, 2);
  amounts = __builtin_shufflevector(pair(0), pair(1), 1, 3);
#endif
}

// A light node's masses are exact as doubles, and are summed as such.
template <bool kIsLight>
LaneCut cut_by_squares(const SortedLanes& sorted, const std::int64_t* pairs, std::int64_t amount) {
  const auto [all_items, n_rows, count, tag_bits, mass, least_rows, least_mass] = sorted;
  const int tag_mask = (1 << tag_bits) - 1;
  LaneCut best{kNoScore, 0, 0};
  for (int first = 0; first < count; first += kHalf) {
    using Items = Vector<std::int32_t, kHalf>;
    const std::int32_t* items = all_items + first;
    Longs left_mass = {}, left_amount = {};
    Leaders leaders;
    for (Index i = 0; i < n_rows - least_rows; ++i, items += kColumnLanes) {
      Longs masses, amounts;
      load_pairs(pairs, items, tag_mask, masses, amounts);
      left_mass += masses, left_amount += amounts;
      if (i + 1 < least_rows) continue;
      const Doubles left = to_doubles(left_amount), right = to_doubles(amount - left_amount);
      const Doubles on_left =
          kIsLight ? Doubles(left_mass | 0x4330000000000000) - 0x1p52 : to_doubles(left_mass);
      const Doubles on_right =
          kIsLight ? static_cast<double>(mass) - on_left : to_doubles(mass - left_mass);
      const Items differs =
          (load_as<Items>(items) | tag_mask) < load_as<Items>(items + kColumnLanes);
#if defined(BRISK_AVX2)
      Longs is_cut = Longs(_mm256_cvtepi32_epi64(__m128i(differs)));
#else
      Longs is_cut = __builtin_convertvector(differs, Longs);
#endif
      if (least_mass > 1) is_cut &= ~((left_mass - least_mass) | (mass - least_mass - left_mass));
      leaders.offer(i, left * left / on_left + right * right / on_right, is_cut);
    }
    leaders.improve(best, first, count);
  }
  return best;
}

LaneCut cut_by_squares(const SortedLanes& sorted, const std::int64_t* pairs, std::int64_t amount) {
  return sorted.mass < std::int64_t{1} << 52 ? cut_by_squares<true>(sorted, pairs, amount)
                                             : cut_by_squares<false>(sorted, pairs, amount);
}

// A counter for each class and lane. Each row adds its mass times `factor` to that of its class.
class ClassCounters {
 public:
  template <class Start>
  BRISK_INLINE ClassCounters(const SortedLanes& sorted, const TaggedClasses& classes, int part,
                             std::int32_t factor, Start start)
      : items_(sorted.items + part),
        counters_(classes.counters),
        n_classes_(classes.count),
        mass_bits_(classes.mass_bits),
        tag_mask_((1 << sorted.tag_bits) - 1),
        factor_(factor) {
    for (Index k = 0; k < n_classes_; ++k) store(counters_ + k * kPart, broadcast(start(k)));
  }

  BRISK_INLINE Ints mass_of(Index i) const {
    return load(items_ + i * kColumnLanes) & ((1 << mass_bits_) - 1);
  }

  // Counts a chunk of rows, and writes what each found in its counter.
  BRISK_INLINE void count(Index begin, Index end, Ints* found) const {
    if (n_classes_ == 2) return count_in_registers<2>(begin, end, found);
    if (n_classes_ == 3) return count_in_registers<3>(begin, end, found);
    if (n_classes_ == 4) return count_in_registers<4>(begin, end, found);
    const Ints lanes = vector_of<Ints>([](int l) { return l; });
    std::int32_t* counters = counters_;
    Ints slots[kChunkRows], steps[kChunkRows];
    for (Index i = begin; i < end; ++i) {
      slots[i - begin] = class_of(i) * kPart + lanes;
      steps[i - begin] = mass_of(i) * factor_;
    }
    for (Index i = 0; i < end - begin; ++i) {
      Index places[kPart];
      BRISK_UNROLL
      for (int l = 0; l < kPart; ++l) places[l] = lanes_of(slots + i)[l];
      BRISK_UNROLL
      for (int l = 0; l < kPart; ++l) {
        std::int32_t& counter = counters[places[l]];
        const std::int32_t before = counter;
        counter = before + lanes_of(steps + i)[l];
        lanes_of(found + i)[l] = before;
      }
    }
  }

 private:
  BRISK_INLINE Ints class_of(Index i) const {
    return (load(items_ + i * kColumnLanes) & tag_mask_) >> mass_bits_;
  }

  template <int kClasses>
  BRISK_INLINE void count_in_registers(Index begin, Index end, Ints* found) const {
    Ints counters[kClasses];
    BRISK_UNROLL
    for (int k = 0; k < kClasses; ++k) counters[k] = load(counters_ + k * kPart);
    for (Index i = begin; i < end; ++i) {
      const Ints label = class_of(i), step = mass_of(i) * factor_;
      Ints before = {};
      BRISK_UNROLL
      for (int k = 0; k < kClasses; ++k) {
        before |= counters[k] & (label == k);
        counters[k] += step & (label == k);
      }
      found[i - begin] = before;
    }
    BRISK_UNROLL
    for (int k = 0; k < kClasses; ++k) store(counters_ + k * kPart, counters[k]);
  }

  const std::int32_t* const items_;
  std::int32_t* const counters_;
  const Index n_classes_;
  const int mass_bits_;
  const std::int32_t tag_mask_, factor_;
};

// Where a cut may follow row i, with so much mass on its left.
BRISK_INLINE Ints admits_cut(const SortedLanes& sorted, int part, Index i, Ints left_mass) {
  const auto least = static_cast<std::int32_t>(least_of(sorted.least_mass, sorted.mass));
  const auto most = static_cast<std::int32_t>(sorted.mass - least);
  return ends_run(sorted.items + part, i, sorted.tag_bits) & (left_mass > least - 1) &
         (left_mass < most + 1) & -std::int32_t{i + 1 >= sorted.least_rows};
}

// A counter is the place of its class's term. Where there is no cut, `side_terms[0]` takes the
// score below that of any cut.
LaneCut cut_by_entropy(const SortedLanes& given, const TaggedClasses& classes) {
  const SortedLanes sorted = given;
  const std::int64_t *side_terms = classes.side_terms, *class_terms = classes.class_terms;
  const std::int64_t lowest = -side_terms[0] / 2;
  const Index n_cuts = sorted.n_rows - sorted.least_rows;
  LaneCut best{kNoScore, 0, 0};
  for (int part = 0; part < sorted.count; part += kPart) {
    std::int64_t first_sum = 0, next = 0, sums[kPart];
    const ClassCounters counters(sorted, classes, part, 1, [&](Index k) {
      const std::int64_t start = next;
      first_sum += class_terms[start], next += classes.totals[k] + 1;
      return static_cast<std::int32_t>(start);
    });
    for (std::int64_t& sum : sums) sum = first_sum;
    Ints left_mass = {};
    for (Index begin = 0; begin < n_cuts; begin += kChunkRows) {
      const Index size = least_of(kChunkRows, n_cuts - begin);
      Ints before[kChunkRows], after[kChunkRows], sides[kChunkRows];
      counters.count(begin, begin + size, before);
      for (Index i = 0; i < size; ++i) {
        const Ints mass = counters.mass_of(begin + i);
        after[i] = before[i] + mass, left_mass += mass;
        sides[i] = left_mass & admits_cut(sorted, part, begin + i, left_mass);
      }
      for (int l = 0; l < kPart && part + l < sorted.count; ++l) {
        std::int64_t scores[kChunkRows], sum = sums[l], highest = lowest;
        for (Index i = 0; i < size; ++i) {
          sum += class_terms[lanes_of(after + i)[l]] - class_terms[lanes_of(before + i)[l]];
          const std::int64_t score = scores[i] = sum - side_terms[lanes_of(sides + i)[l]];
          highest = score > highest ? score : highest;
        }
        sums[l] = sum;
        const auto score = static_cast<double>(highest);
        if (highest == lowest || score < best.score) continue;
        if (score == best.score && part + l >= best.lane) continue;
        Index i = 0;
        while (static_cast<double>(scores[i]) != score) ++i;
        best = {score, part + l, static_cast<std::int32_t>(begin + i)};
      }
    }
  }
  return best;
}

// A counter holds its class's mass on the left in its low half, and that on the right in its high.
LaneCut cut_by_gini(const SortedLanes& given, const TaggedClasses& classes) {
  const SortedLanes sorted = given;
  const Index n_cuts = sorted.n_rows - sorted.least_rows;
  const auto mass = static_cast<double>(sorted.mass);
  LaneCut best{kNoScore, 0, 0};
  for (int part = 0; part < sorted.count; part += kPart) {
    Ints left_mass = {}, left = {}, right = {};
    const ClassCounters counters(sorted, classes, part, 1 - (1 << 16), [&](Index k) {
      const auto total = static_cast<std::int32_t>(classes.totals[k]);
      right += total * total;
      return total << 16;
    });
    Leaders leaders[2];
    for (Index begin = 0; begin < n_cuts; begin += kChunkRows) {
      const Index size = least_of(kChunkRows, n_cuts - begin);
      Ints before[kChunkRows];
      counters.count(begin, begin + size, before);
      for (Index i = 0; i < size; ++i) {
        const Ints moved = counters.mass_of(begin + i);
        left += moved * (2 * (before[i] & 0xffff) + moved);
        right -= moved * (2 * (before[i] >> 16) - moved);
        left_mass += moved;
        const Ints is_cut = admits_cut(sorted, part, begin + i, left_mass);
        BRISK_UNROLL
        for (int half = 0; half < 2; ++half) {
          const Doubles on_left = to_doubles(left_mass, half);
          const Doubles score =
              to_doubles(left, half) / on_left + to_doubles(right, half) / (mass - on_left);
          leaders[half].offer(begin + i, score, widened(is_cut, half));
        }
      }
    }
    leaders[0].improve(best, part, sorted.count);
    leaders[1].improve(best, part + kHalf, sorted.count);
  }
  return best;
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
