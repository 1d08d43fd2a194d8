// Products of 16-bit rows. They are exact, and a vector does twice the work of a float32 one.
#pragma once

#include "simd/exact_kernels.hpp"
#include "simd/vector.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

using std::int16_t;
using std::int32_t;
using std::uint16_t;

constexpr int kIntLanes = kLanes<int32_t>;
#ifdef __AVX512VNNI__
constexpr double kProductsPerLane = 3.5;
#else
constexpr double kProductsPerLane = kIntLanes == 16 ? 2 : 2.5;
#endif

int32_t grid_dot(const int16_t* a, const int16_t* b, Index cols) {
  constexpr int kStep = kLanes<int16_t>;
  Ints even = {}, odd = {};
  Index j = 0;
  for (; j + 2 * kStep <= cols; j += 2 * kStep) {
    even = add_pair_products(even, load_as<Ints>(a + j), load_as<Ints>(b + j));
    odd = add_pair_products(odd, load_as<Ints>(a + j + kStep), load_as<Ints>(b + j + kStep));
  }
  if (j + kStep <= cols) {
    even = add_pair_products(even, load_as<Ints>(a + j), load_as<Ints>(b + j));
    j += kStep;
  }
  int32_t total = spread_sum(even + odd)[0];
  for (; j < cols; ++j) total += a[j] * b[j];
  return total;
}

template <class T>
int32_t typed_quantize(const T* __restrict row, const double* __restrict centre, double scale,
                       double radius, Index cols, int16_t* __restrict out) {
  const double squared = typed_pair_sum<Euclidean>(centre, row, cols, 2);
  // Truncation rounds to nearest once the values are shifted to be positive.
  constexpr int32_t kShift = 1 << 15;
  const auto write = [&](auto offset) {
    for (Index j = 0; j < cols; ++j) {
      const double shifted = offset(j) * scale + (kShift + 0.5);
      out[j] = static_cast<int16_t>(static_cast<int32_t>(shifted) - kShift);
    }
  };
  if (squared < __builtin_inf()) {
    if (squared * scale * scale > radius * radius) scale = radius / __builtin_sqrt(squared);
    write([&](Index j) { return row[j] - centre[j]; });
  } else {
    // So far outside the ball only the direction counts, and any unit gives that.
    const auto shrunk = [&](Index j) { return row[j] * 0x1p-600 - centre[j] * 0x1p-600; };
    double shrunk_squared = 0;
    for (Index j = 0; j < cols; ++j) shrunk_squared += shrunk(j) * shrunk(j);
    scale = radius / __builtin_sqrt(shrunk_squared);
    write(shrunk);
  }
  return grid_dot(out, out, cols);
}

int32_t quantize(const void* row, bool is_double, const double* centre, double scale, double radius,
                 Index cols, int16_t* out) {
  return is_double
             ? typed_quantize(static_cast<const double*>(row), centre, scale, radius, cols, out)
             : typed_quantize(static_cast<const float*>(row), centre, scale, radius, cols, out);
}

template <int Vectors, int PanelRows = Vectors * kIntLanes>
BRISK_INLINE void add_tile_products(const int16_t* const* rows, const int16_t* panel, Index pairs,
                                    Ints (&tile)[kGridTileRows][Vectors]) {
  for (Index pair = 0; pair < pairs; ++pair, panel += 2 * PanelRows) {
    Ints lanes[Vectors];
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) lanes[v] = load_as<Ints>(panel + 2 * v * kIntLanes);
    BRISK_UNROLL
    for (int i = 0; i < kGridTileRows; ++i) {
      const Ints value = broadcast(load_as<int32_t>(rows[i] + 2 * pair));
      BRISK_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        tile[i][v] = add_pair_products(tile[i][v], value, lanes[v]);
        BRISK_KEEP_IN_REGISTER(tile[i][v]);
      }
    }
  }
}

template <int Vectors, bool IsListed>
Index typed_filter(const ListedRows& listed, const GridPanel& panel, const int32_t* thresholds,
                   GridHit* hits) {
  const auto [rows, stride, offsets, places, n_rows] = listed;
  Index n_hits = 0;
  for (Index first = 0; first < n_rows; first += kGridTileRows) {
    const int16_t* tile_rows[kGridTileRows];
    Ints tile[kGridTileRows][Vectors];
    BRISK_UNROLL
    for (int i = 0; i < kGridTileRows; ++i) {
      const Index place = IsListed ? places[first + i] : first + i;
      tile_rows[i] = rows + place * stride;
      BRISK_UNROLL
      for (int v = 0; v < Vectors; ++v) tile[i][v] = broadcast(offsets[place]);
    }
    add_tile_products(tile_rows, panel.values, panel.pairs, tile);

    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      Ints best = tile[0][v];
      BRISK_UNROLL
      for (int i = 1; i < kGridTileRows; ++i) best = greater(best, tile[i][v]);
      const Ints threshold = load(thresholds + v * kIntLanes);
      if (__builtin_expect(lane_bits(best > threshold) == 0, 1)) continue;

      int32_t scores[kGridTileRows * kIntLanes];
      unsigned __int128 passed = 0;
      BRISK_UNROLL
      for (int i = 0; i < kGridTileRows; ++i) {
        store(scores + i * kIntLanes, tile[i][v]);
        passed |= decltype(passed){lane_bits(tile[i][v] > threshold)} << (i * kIntLanes);
      }
      for (int word = 0; word * 64 < kGridTileRows * kIntLanes; ++word) {
        for (auto bits = std::uint64_t(passed >> (64 * word)); bits != 0; bits &= bits - 1) {
          const unsigned at = 64 * word + __builtin_ctzll(bits);
          hits[n_hits++] = {int32_t(first + at / kIntLanes),
                            int32_t(v * kIntLanes + at % kIntLanes), scores[at]};
        }
      }
    }
  }
  return n_hits;
}

Index filter(const int16_t* rows, Index stride, const int32_t* offsets, Index n_rows,
             const GridPanel& panel, const int32_t* thresholds, GridHit* hits) {
  auto* kernel =
      panel.width == kIntLanes ? typed_filter<1, false> : typed_filter<kTileVectors, false>;
  return kernel({rows, stride, offsets, nullptr, n_rows}, panel, thresholds, hits);
}

Index filter_listed(const ListedRows& rows, const GridPanel& panel, const int32_t* thresholds,
                    GridHit* hits) {
  auto* kernel =
      panel.width == kIntLanes ? typed_filter<1, true> : typed_filter<kTileVectors, true>;
  return kernel(rows, panel, thresholds, hits);
}

template <int Vectors>
void typed_scores(const int16_t* const* rows, const GridPanel& first, Index n_panels,
                  const int32_t* bases, int32_t* __restrict out) {
  constexpr int kWidth = Vectors * kIntLanes;
  for (Index panel = 0; panel < n_panels; ++panel) {
    Ints tile[kGridTileRows][Vectors] = {};
    add_tile_products(rows, first.values + panel * 2 * kWidth * first.pairs, first.pairs, tile);
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Index at = panel * kWidth + v * kIntLanes;
      const Ints base = load(bases + at);
      BRISK_UNROLL
      for (int i = 0; i < kGridTileRows; ++i) {
        store(out + i * n_panels * kWidth + at, base - 2 * tile[i][v]);
      }
    }
  }
}

void scores(const int16_t* const* rows, const GridPanel& first, Index n_panels,
            const int32_t* bases, int32_t* out) {
  auto* kernel = first.width == kIntLanes ? typed_scores<1> : typed_scores<kTileVectors>;
  kernel(rows, first, n_panels, bases, out);
}

void nearest_two(const int32_t* scores, Index count, NearestTwo* out) {
  Ints lane_numbers;
  for (int i = 0; i < kIntLanes; ++i) lane_numbers[i] = i;
  const Ints most = broadcast(INT32_MAX);
  for (int row = 0; row < kGridTileRows; ++row, scores += count) {
    Ints least = load(scores), second = most, index = lane_numbers, numbers = lane_numbers;
    for (Index j = kIntLanes; j < count; j += kIntLanes) {
      const Ints score = load(scores + j);
      numbers += kIntLanes;
      index = greater(index, numbers & (score < least));
      second = lesser(second, greater(least, score));
      least = lesser(least, score);
    }
    const Ints overall = spread_least(least);
    const Ints winner = spread_least(least == overall ? index : most);
    out[row] = {winner[0], overall[0], spread_least(index == winner ? second : least)[0]};
  }
}

void root_bounds(const int32_t* __restrict scores, int32_t norm, Index count,
                 uint16_t* __restrict bounds) {
  // Rounding to float32 twice errs by under 0.01 on a root below 2^16.
  for (Index j = 0; j < count; ++j) {
    const float root = __builtin_sqrtf(static_cast<float>(scores[j] + norm));
    bounds[j] = static_cast<uint16_t>(static_cast<int32_t>(root - 0.01f));
  }
}

constexpr GridKernels kGridKernels = {
    .lanes = kIntLanes,
    .panel_rows = kTileVectors * kIntLanes,
    .products_per_cycle = kProductsPerLane * kIntLanes,
    .quantize = quantize,
    .dot = grid_dot,
    .filter = filter,
    .filter_listed = filter_listed,
    .scores = scores,
    .nearest_two = nearest_two,
    .root_bounds = root_bounds,
};

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
