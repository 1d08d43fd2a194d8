// Reading a node's ranks into lanes, and sorting each lane.
#pragma once

#include <utility>

#include "simd/tables/lanes.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

// Narrow vectors take the lanes in parts, each named by its first lane.
constexpr int kPart = kLanes<std::int32_t>, kHalf = kPart / 2;
static_assert(kColumnLanes % kPart == 0);
// The rows whose intermediate results wait on the stack for a scalar loop.
constexpr Index kChunkRows = 64;

BRISK_INLINE Index least_of(Index a, Index b) { return a < b ? a : b; }

// For scalar loops, which would otherwise pick each lane out of a register.
BRISK_INLINE std::int32_t* lanes_of(Ints* x) { return reinterpret_cast<std::int32_t*>(x); }

template <class V, class Lane, std::size_t... kEach>
BRISK_INLINE V vector_of(Lane lane, std::index_sequence<kEach...>) {
  return V{lane(kEach)...};
}

// The vector of lane(0), lane(1), ...
template <class V, class Lane>
BRISK_INLINE V vector_of(Lane lane) {
  return vector_of<V>(lane, std::make_index_sequence<sizeof(V) / sizeof(V{}[0])>());
}

// One half of the lanes, at twice the width.
BRISK_INLINE Longs widened(Ints x, int half) {
#if defined(BRISK_AVX2)
  return Longs(_mm256_cvtepi32_epi64(half ? _mm256_extracti128_si256(__m256i(x), 1)
                                          : _mm256_castsi256_si128(__m256i(x))));
#else
  return vector_of<Longs>([&](int l) { return std::int64_t{x[half * kHalf + l]}; });
#endif
}

// Calls take(i, ranks) for the rows from `begin` to `end`.
template <class Take>
BRISK_INLINE void for_ranks(const LaneRanks& ranks, int part, Index begin, Index end, Take take) {
  const Ints masks = load(ranks.masks + part);
  const std::uint32_t* rows = ranks.rows;
  const char* columns[kPart];
  BRISK_UNROLL
  for (int l = 0; l < kPart; ++l) columns[l] = ranks.columns[part + l];
  const auto read = [&](auto stride_of) __attribute__((always_inline)) {
    for (Index i = begin; i < end; ++i) {
      const Index row = rows[i * kRowStep];
      const auto rank = [&](int l) {
        return load_as<std::int32_t>(columns[l] + row * stride_of(l));
      };
      take(i, vector_of<Ints>(rank) & masks);
    }
  };
  if (ranks.has_one_stride) return read([stride = ranks.strides[0]](int) { return stride; });
  read([&](int l) { return ranks.strides[part + l]; });
}

void gather(const LaneRanks& ranks, std::int32_t* out, std::int32_t* lows, std::int32_t* highs) {
  for (int part = 0; part < ranks.count; part += kPart) {
    const Ints gap = load(ranks.gaps + part);
    Ints low = load(lows + part), high = load(highs + part);
    for_ranks(ranks, part, 0, ranks.n_rows, [&](Index i, Ints rank) {
      store(out + i * kColumnLanes + part, rank);
      low = lesser(low, rank), high = greater(high, rank & (rank != gap));
    });
    store(lows + part, low), store(highs + part, high);
  }
  // The sums below read every part.
  for (Index i = 0; ranks.count <= kColumnLanes - kPart && i < ranks.n_rows; ++i) {
    store(out + (i + 1) * kColumnLanes - kPart, Ints{});
  }
}

void add_pairs_below(const std::int32_t* ranks, Index n_rows, const std::int32_t* limits,
                     const std::int64_t* pairs, std::int64_t* sums, std::int32_t* n_left) {
  for (int part = 0; part < kColumnLanes; part += kPart) {
    const Ints limit = load(limits + part);
    Ints count = load(n_left + part);
    Longs first[2] = {}, second[2] = {};
    for (Index i = 0; i < n_rows; ++i) {
      const Ints is_left = load(ranks + i * kColumnLanes + part) < limit;
      count -= is_left;
      BRISK_UNROLL
      for (int half = 0; half < 2; ++half) {
        first[half] += widened(is_left, half) & pairs[2 * i];
        second[half] += widened(is_left, half) & pairs[2 * i + 1];
      }
    }
    store(n_left + part, count);
    BRISK_UNROLL
    for (int half = 0; half < 2; ++half) {
      std::int64_t* sum = sums + part + half * kHalf;
      store(sum, load(sum) + first[half]);
      store(sum + kColumnLanes, load(sum + kColumnLanes) + second[half]);
    }
  }
}

void add_classes_below(const std::int32_t* ranks, Index n_rows, const std::int32_t* limits,
                       const std::uint32_t* classes, const std::int64_t* masses, std::int64_t* sums,
                       std::int32_t* n_left) {
  for (int part = 0; part < kColumnLanes; part += kPart) {
    const Ints limit = load(limits + part);
    Ints count = load(n_left + part);
    for (Index i = 0; i < n_rows; ++i) {
      const Ints is_left = load(ranks + i * kColumnLanes + part) < limit;
      const Longs mass = broadcast(masses[i]);
      std::int64_t* sum = sums + Index{classes[i]} * kColumnLanes + part;
      count -= is_left;
      store(sum, load(sum) + (widened(is_left, 0) & mass));
      store(sum + kHalf, load(sum + kHalf) + (widened(is_left, 1) & mass));
    }
    store(n_left + part, count);
  }
}

// Batcher's bitonic network, in the form whose comparisons all point one way. Padding with the
// largest item then stays at the end, and blocks of it alone are skipped. Eight items at a time go
// through three stages in registers.
class LaneSorter {
 public:
  LaneSorter(std::int32_t* items, Index count) : items_(items), count_(count) {}

  void sort() const {
    Index size = 8;
    while (size < count_) size *= 2;
    for (Index i = count_; i < size; ++i) store(at(i), broadcast(INT32_MAX));
    for (Index first = 0; first < count_; first += 8) sort_eight(first);
    for (Index block = 16; block <= size; block *= 2) {
      // A block whose second half is padding is in order.
      const Index end = (count_ + block / 2 - 1) & -block;
      for (Index first = 0; first < end; first += block) start_merge(first, block / 8);
      Index rest = block / 8;
      for (; rest >= 8; rest /= 8) halve<8>(rest / 8, least_of(end, count_));
      if (rest == 4) halve<4>(1, least_of(end, count_));
      if (rest == 2) halve<2>(1, least_of(end, count_));
    }
  }

 private:
  std::int32_t* at(Index i) const { return items_ + i * kColumnLanes; }

  BRISK_INLINE static void order(Ints& a, Ints& b) {
    const Ints low = lesser(a, b);
    b = greater(a, b), a = low;
  }

  // The stages that compare items kStep apart, and all nearer ones.
  template <int kCount, int kStep>
  BRISK_INLINE static void order_apart(Ints* x) {
    BRISK_UNROLL
    for (int j = 0; j < kCount; ++j) {
      if (!(j & kStep)) order(x[j], x[j | kStep]);
    }
    if constexpr (kStep > 1) order_apart<kCount, kStep / 2>(x);
  }

  BRISK_INLINE void sort_eight(Index first) const {
    constexpr int kPairs[19][2] = {{0, 1}, {2, 3}, {4, 5}, {6, 7}, {0, 2}, {1, 3}, {4, 6},
                                   {5, 7}, {1, 2}, {5, 6}, {0, 4}, {1, 5}, {2, 6}, {3, 7},
                                   {2, 4}, {3, 5}, {1, 2}, {3, 4}, {5, 6}};
    Ints x[8];
    BRISK_UNROLL
    for (int j = 0; j < 8; ++j) x[j] = load(at(first + j));
#pragma GCC unroll 19
    for (int k = 0; k < 19; ++k) order(x[kPairs[k][0]], x[kPairs[k][1]]);
    BRISK_UNROLL
    for (int j = 0; j < 8; ++j) store(at(first + j), x[j]);
  }

  // Compares a block's sorted halves in mirrored order, and leaves each eighth to be finished.
  BRISK_INLINE void start_merge(Index first, Index eighth) const {
    for (Index i = 0; i < eighth; ++i) {
      const auto place = [&](int j) {
        return at(first + j * eighth + (j < 4 ? i : eighth - 1 - i));
      };
      Ints x[8];
      BRISK_UNROLL
      for (int j = 0; j < 8; ++j) x[j] = load(place(j));
      BRISK_UNROLL
      for (int j = 0; j < 4; ++j) order(x[j], x[7 - j]);
      order_apart<8, 2>(x);
      BRISK_UNROLL
      for (int j = 0; j < 8; ++j) store(place(j), x[j]);
    }
  }

  // Divides each bitonic block of kCount * step items into kCount, which are in order.
  template <int kCount>
  BRISK_INLINE void halve(Index step, Index end) const {
    for (Index first = 0; first < end; first += kCount * step) {
      for (Index i = first; i < first + step; ++i) {
        Ints x[kCount];
        BRISK_UNROLL
        for (int j = 0; j < kCount; ++j) x[j] = load(at(i + j * step));
        order_apart<kCount, kCount / 2>(x);
        BRISK_UNROLL
        for (int j = 0; j < kCount; ++j) store(at(i + j * step), x[j]);
      }
    }
  }

  std::int32_t* const items_;
  const Index count_;
};

void sort(const LaneRanks& ranks, const std::int32_t* firsts, const std::int32_t* tags,
          int tag_bits, std::int32_t* items) {
  for (int part = 0; part < ranks.count; part += kPart) {
    const Ints first = load(firsts + part);
    for_ranks(ranks, part, 0, ranks.n_rows, [&](Index i, Ints rank) {
      store(items + i * kColumnLanes + part, ((rank + 1) & (rank != first)) << tag_bits | tags[i]);
    });
    LaneSorter(items + part, ranks.n_rows).sort();
  }
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
