// Products of a block of rows, read where it lies, with a few directions. Vectors run along the
// rows, so the directions are not padded, and a tile has the same shape in both products.
#pragma once

#include <utility>

#include "simd/tables/linear.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

// A tile is four vectors of the block by up to so many directions.
constexpr int kMostLines = 3 * kTileVectors / 2;

// The directions are cut into so many tiles, of nearly equal heights.
BRISK_INLINE Index tiles_for(Index n_lines) { return (n_lines + kMostLines - 1) / kMostLines; }

// Calls body.operator()<count>(), for a count from 1 to `Most`.
template <int Most, class Body>
BRISK_INLINE void with_count(Index count, Body body) {
  if constexpr (Most > 1) {
    if (count < Most) return with_count<Most - 1>(count, body);
  }
  body.template operator()<Most>();
}

// Each turn of a tile's loop reads four vectors, and moves on in the next block by its share.
struct Pace {
  Pace(const NextBlock* next, Index n_lines, const void* cached)
      : at(next ? next->address : reinterpret_cast<std::uintptr_t>(cached)) {
    if (!next) return;
    const Index visits = next->n_products * tiles_for(n_lines);
    step = (4 * kVectorBytes + visits - 1) / visits;
  }

  template <int Lines>
  BRISK_INLINE void fetch() {
    // A low tile is a block's only one or nearly so, and takes longer steps.
    constexpr int kFetches = Lines < 3 ? kVectorBytes / 16 : (kVectorBytes + 31) / 32;
    BRISK_UNROLL
    for (int i = 0; i < kFetches; ++i) {
      __builtin_prefetch(reinterpret_cast<const char*>(at) + 64 * i, 0, 2);
    }
    at += step;
  }

  std::uintptr_t at, step = 0;
};

// Within each 16 bytes, interleaves runs of `Run` lanes of a and b, and adds the two halves.
template <int Run, class V, std::size_t... Lane>
BRISK_INLINE V add_interleaved(V a, V b, std::index_sequence<Lane...>) {
  constexpr int kShort = 16 / sizeof(a[0]), kCount = sizeof...(Lane);
  constexpr auto from = [](int lane) {
    const int place = lane % kShort;
    return lane - place + place / Run % 2 * kCount + place / (2 * Run) * Run + place % Run;
  };
  return __builtin_shufflevector(a, b, from(Lane)...) +
         __builtin_shufflevector(a, b, (from(Lane) + kShort / 2)...);
}

template <class T, int Lanes = kLanes<T>>
BRISK_INLINE Vector<T, 16 / sizeof(T)> folded_to_short(Vector<T, Lanes> x) {
  if constexpr (sizeof x == 16) {
    return x;
  } else {
    Vector<T, Lanes / 2> halves[2];
    __builtin_memcpy(halves, &x, sizeof x);
    return folded_to_short<T, Lanes / 2>(halves[0] + halves[1]);
  }
}

// Writes or adds the sums of four vectors' lanes, all taken in the same order.
template <class T>
BRISK_INLINE void put_lane_sums(Vector<T> a, Vector<T> b, Vector<T> c, Vector<T> d, bool adds,
                                T* out) {
  using Short = Vector<T, 16 / sizeof(T)>;
  constexpr std::make_index_sequence<kLanes<T>> lanes;
  const auto put = [adds](T* to, Vector<T> sums) {
    const Short total = folded_to_short<T>(sums);
    store(to, adds ? load_as<Short>(to) + total : total);
  };
  const Vector<T> first = add_interleaved<1>(a, b, lanes), last = add_interleaved<1>(c, d, lanes);
  if constexpr (sizeof(T) == 8) {
    put(out, first), put(out + 2, last);
  } else {
    put(out, add_interleaved<2>(first, last, lanes));
  }
}

template <class T, int Lines>
[[gnu::noinline]] void score_tile(const T* const (&given)[4], const T* directions,
                                  Index direction_stride, Index begin, Index end, Pace& shared,
                                  T* out, Index stride) {
  const T* const rows[4] = {given[0], given[1], given[2], given[3]};
  Vector<T> sums[Lines][4] = {};
  Pace pace = shared;
  Index j = begin;
  do {
    pace.fetch<Lines>();
    Vector<T> lines[Lines];
    BRISK_UNROLL
    for (int k = 0; k < Lines; ++k) lines[k] = load(directions + k * direction_stride + j);
    BRISK_UNROLL
    for (int i = 0; i < 4; ++i) {
      Vector<T> values = load(rows[i] + j);
      BRISK_KEEP_IN_REGISTER(values);
      BRISK_UNROLL
      for (int k = 0; k < Lines; ++k) sums[k][i] = multiply_add(values, lines[k], sums[k][i]);
    }
  } while ((j += kLanes<T>) < end);
  shared.at = pace.at;
  BRISK_UNROLL
  for (int k = 0; k < Lines; ++k) {
    put_lane_sums<T>(sums[k][0], sums[k][1], sums[k][2], sums[k][3], begin > 0, out + k * stride);
  }
}

template <class T>
void score_block(const Block<T>& X, const Block<T>& directions, NextBlock* next, T* out,
                 Index stride) {
  // A run of columns is short enough for the directions to stay in the first-level cache, unless
  // adding up the lanes would then take too large a share. Orders sums.
  constexpr Index kLeastRunBytes = 2048, kDirectionBytes = 16384;
  const Index n_lines = directions.rows, n_vectors = (X.cols + kLanes<T> - 1) / kLanes<T>;
  const Index longest = greater(kLeastRunBytes, kDirectionBytes / n_lines) / kVectorBytes;
  const Index n_runs = (n_vectors + longest - 1) / longest;
  const Index run = (n_vectors + n_runs - 1) / n_runs * kLanes<T>;
  const Index n_tiles = tiles_for(n_lines), low = n_lines / n_tiles, n_high = n_lines % n_tiles;
  Pace pace(next, n_lines, directions.values);
  for (Index begin = 0; begin < X.cols; begin += run) {
    const Index end = lesser(begin + run, X.cols);
    for (Index i = 0; i < X.rows; i += 4) {
      const auto row = [&](Index at) { return X.values + lesser(i + at, X.rows - 1) * X.stride; };
      const T* const rows[4] = {row(0), row(1), row(2), row(3)};
      for (Index tile = 0, k = 0; tile < n_tiles; k += low + (tile++ < n_high)) {
        with_count<kMostLines>(low + (tile < n_high), [&]<int Lines>() {
          score_tile<T, Lines>(rows, directions.values + k * directions.stride, directions.stride,
                               begin, end, pace, out + k * stride + i, stride);
        });
      }
    }
  }
  if (next) next->address = pace.at;
}

template <class T, int Lines, int Vectors>
[[gnu::noinline]] void combine_tile(const Block<T>& X, Index col, const T* factors,
                                    Index factor_stride, Pace& shared, T* out, Index stride) {
  Vector<T> sums[Lines][Vectors] = {};
  Pace pace = shared;
  pace.step = (pace.step * Vectors + 3) / 4;
  const T *row = X.values + col, *const last = factors + X.rows;
  const Index row_stride = X.stride;
  do {
    pace.fetch<Lines>();
    Vector<T> lines[Lines];
    BRISK_UNROLL
    for (int k = 0; k < Lines; ++k) lines[k] = broadcast(factors[k * factor_stride]);
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      Vector<T> values = load(row + v * kLanes<T>);
      BRISK_KEEP_IN_REGISTER(values);
      BRISK_UNROLL
      for (int k = 0; k < Lines; ++k) sums[k][v] = multiply_add(values, lines[k], sums[k][v]);
    }
    row += row_stride;
  } while (++factors < last);
  shared.at = pace.at;
  BRISK_UNROLL
  for (int k = 0; k < Lines; ++k) {
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      T* to = out + k * stride + v * kLanes<T>;
      store(to, load(to) + sums[k][v]);
    }
  }
}

template <class T>
void combine_block(const Block<T>& X, const Block<T>& factors, NextBlock* next, T* sums,
                   Index stride) {
  const Index n_lines = factors.rows;
  const Index n_tiles = tiles_for(n_lines), low = n_lines / n_tiles, n_high = n_lines % n_tiles;
  Pace pace(next, n_lines, factors.values);
  for (Index col = 0; col < X.cols; col += 4 * kLanes<T>) {
    with_count<4>((X.cols - col + kLanes<T> - 1) / kLanes<T>, [&]<int Vectors>() {
      for (Index tile = 0, k = 0; tile < n_tiles; k += low + (tile++ < n_high)) {
        with_count<kMostLines>(low + (tile < n_high), [&]<int Lines>() {
          combine_tile<T, Lines, Vectors>(X, col, factors.values + k * factors.stride,
                                          factors.stride, pace, sums + k * stride + col, stride);
        });
      }
    });
  }
  if (next) next->address = pace.at;
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
