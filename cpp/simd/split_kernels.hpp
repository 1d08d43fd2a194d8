// Searches for a node's split with a column in each lane.
#pragma once

#include "simd/tree_kernels.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

constexpr int kBandLanes = kLanes<float>, kBandVectors = kBandColumns / kBandLanes;

void column_ranges(const NodeRows& node, float* lows, float* highs) {
  const auto [values, stride, rows, count] = node;
  for (Index first = 0; first < stride; first += kBandColumns) {
    Floats low[kBandVectors], high[kBandVectors];
    BRISK_UNROLL
    for (int v = 0; v < kBandVectors; ++v) {
      low[v] = high[v] = load(values + rows[0] * stride + first + v * kBandLanes);
    }
    for (Index i = 1; i < count; ++i) {
      BRISK_UNROLL
      for (int v = 0; v < kBandVectors; ++v) {
        const Floats x = load(values + rows[i] * stride + first + v * kBandLanes);
        low[v] = lesser(low[v], x);
        high[v] = greater(high[v], x);
      }
    }
    BRISK_UNROLL
    for (int v = 0; v < kBandVectors; ++v) {
      store(lows + first + v * kBandLanes, low[v]);
      store(highs + first + v * kBandLanes, high[v]);
    }
  }
}

void weigh_left(const NodeRows& node, const std::uint32_t* weights, const std::uint32_t* runs,
                const float* thresholds, std::uint32_t* left_weights, std::uint32_t* left_rows) {
  using Counts = Vector<std::uint32_t>;
  const auto [values, stride, rows, count] = node;
  for (Index first = 0; first < stride; first += kBandColumns) {
    Floats threshold[kBandVectors];
    Counts weight[kBandVectors] = {}, n_left[kBandVectors] = {};
    BRISK_UNROLL
    for (int v = 0; v < kBandVectors; ++v) threshold[v] = load(thresholds + first + v * kBandLanes);
    for (Index i = 0; i < count; ++i) {
      const float* row = values + rows[i] * stride + first;
      // Every row writes, which costs less than guessing where its run ends.
      std::uint32_t* out = left_weights + runs[i] * stride + first;
      const Counts added = broadcast(weights[i]);
      BRISK_UNROLL
      for (int v = 0; v < kBandVectors; ++v) {
        const Counts is_left = Counts(load(row + v * kBandLanes) <= threshold[v]);
        n_left[v] -= is_left;
        store(out + v * kBandLanes, weight[v] += added & is_left);
      }
    }
    BRISK_UNROLL
    for (int v = 0; v < kBandVectors; ++v) store(left_rows + first + v * kBandLanes, n_left[v]);
  }
}

BRISK_INLINE Doubles to_doubles(Longs x) { return __builtin_convertvector(x, Doubles); }

BRISK_INLINE Longs add_up_to(Longs sum, Longs added, Doubles x, Doubles threshold) {
#if defined(BRISK_AVX512)
  const __mmask8 is_left = _mm512_cmp_pd_mask(x, threshold, _CMP_LE_OQ);
  return Longs(_mm512_mask_add_epi64(__m512i(sum), is_left, __m512i(sum), __m512i(added)));
#else
  return sum + (added & Longs(x <= threshold));
#endif
}

// Each row's value is tried as a threshold against all rows, which needs no sorting and no branch.
void best_scores(const NodeRows& node, Index cols, const SquaredErrors& errors, double* scores) {
  constexpr int kRowBits = 7, kTogether = 2;
  static_assert(kMostComparedRows < 1 << kRowBits);
  const auto [values, stride, rows, count] = node;
  // A row's size is its mass above a count of one.
  std::int64_t sizes[kMostComparedRows], amounts[kMostComparedRows], mass = 0, amount = 0;
  for (Index i = 0; i < count; ++i) {
    sizes[i] = (errors.rows[2 * i] << kRowBits) + 1;
    mass += errors.rows[2 * i];
    amount += amounts[i] = errors.rows[2 * i + 1];
  }
  for (Index first = 0; first < cols; first += kLanes<double>) {
    Doubles x[kMostComparedRows + kTogether], best = broadcast(-__builtin_inf());
    for (Index i = 0; i < count; ++i) x[i] = load_doubles(values + rows[i] * stride + first);
    x[count] = x[0];
    for (Index i = 0; i < count; i += kTogether) {
      Longs size[kTogether] = {}, sum[kTogether] = {};
      for (Index j = 0; j < count; ++j) {
        BRISK_UNROLL
        for (int k = 0; k < kTogether; ++k) {
          size[k] = add_up_to(size[k], broadcast(sizes[j]), x[j], x[i + k]);
          sum[k] = add_up_to(sum[k], broadcast(amounts[j]), x[j], x[i + k]);
        }
      }
      BRISK_UNROLL
      for (int k = 0; k < kTogether; ++k) {
        const Longs left_mass = size[k] >> kRowBits, n_left = size[k] & ((1 << kRowBits) - 1);
        const Longs right_mass = mass - left_mass;
        const Doubles left = to_doubles(sum[k]), right = to_doubles(amount - sum[k]);
        const Doubles score =
            left * left / to_doubles(left_mass) + right * right / to_doubles(right_mass);
        const Longs spare = (n_left - errors.least_rows) | (count - n_left - errors.least_rows) |
                            (left_mass - errors.least_mass) | (right_mass - errors.least_mass);
        best = spare >= 0 ? greater(score, best) : best;
      }
    }
    store(scores + first, best);
  }
}

constexpr SplitKernels kSplitKernels = {column_ranges, weigh_left, best_scores, pass_tile};

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
