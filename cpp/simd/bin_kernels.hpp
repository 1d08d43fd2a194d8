// Boosted trees on binned columns: the sums of flags, the best cut of a histogram, the leaves of a
// tile of rows, and the derivatives for two classes. No result depends on the instruction set.
#pragma once

#include "simd/activations.hpp"
#include "simd/cell_kernels.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

using Bytes = Vector<std::uint8_t>;

// Adds `term` in the lanes whose bits are set.
BRISK_INLINE Doubles add_where(unsigned bits, Doubles sum, Doubles term) {
#if defined(BRISK_AVX512)
  return _mm512_mask_add_pd(sum, static_cast<__mmask8>(bits), sum, term);
#else
  constexpr unsigned kWidth = kLanes<double>, kPatterns = 1 << kWidth;
  struct Masks {
    alignas(64) std::int64_t lanes[kPatterns * kWidth];
  };
  static constexpr Masks kMasks = [] {
    Masks masks{};
    for (unsigned i = 0; i < kPatterns * kWidth; ++i) {
      masks.lanes[i] = (i / kWidth >> i % kWidth & 1) ? -1 : 0;
    }
    return masks;
  }();
  return sum + Doubles(Longs(term) & load(kMasks.lanes + bits % kPatterns * kWidth));
#endif
}

template <bool UnitHessians>
BRISK_INLINE void add_flags_with(const std::uint8_t* bits, Index stride, const std::uint32_t* rows,
                                 Index count, const float* derivatives, FlagSums& sums) {
  constexpr int kWidth = kLanes<double>, kVectors = 4;
  for (Index first = 0; first < kGroupFlags; first += kVectors * kWidth) {
    Doubles gradients[kVectors], hessians[kVectors], counts[kVectors];
    BRISK_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Index at = first + v * kWidth;
      gradients[v] = load(sums.gradients + at), hessians[v] = load(sums.hessians + at);
      counts[v] = load(sums.counts + at);
    }
    for (Index i = 0; i < count; ++i) {
      const Index row = rows[i];
      const std::uint8_t* bytes = bits + row * stride + first / 8;
      const Doubles gradient = broadcast<double>(derivatives[2 * row]);
      const Doubles hessian = broadcast<double>(derivatives[2 * row + 1]);
      BRISK_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const unsigned own = bytes[v * kWidth / 8] >> v * kWidth % 8;
        gradients[v] = add_where(own, gradients[v], gradient);
        counts[v] = add_where(own, counts[v], broadcast(1.0));
        if (!UnitHessians) hessians[v] = add_where(own, hessians[v], hessian);
      }
    }
    BRISK_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Index at = first + v * kWidth;
      store(sums.gradients + at, gradients[v]), store(sums.counts + at, counts[v]);
      store(sums.hessians + at, UnitHessians ? counts[v] : hessians[v]);
    }
  }
}

void add_flags(const std::uint8_t* bits, Index stride, const std::uint32_t* rows, Index count,
               const float* derivatives, bool has_unit_hessians, FlagSums& sums) {
  if (has_unit_hessians) return add_flags_with<true>(bits, stride, rows, count, derivatives, sums);
  add_flags_with<false>(bits, stride, rows, count, derivatives, sums);
}

template <int First>
BRISK_INLINE Doubles every_other(Doubles a, Doubles b) {
  constexpr int f = First;
#if BRISK_VECTOR_BYTES == 64
  return __builtin_shufflevector(a, b, f, f + 2, f + 4, f + 6, f + 8, f + 10, f + 12, f + 14);
#elif BRISK_VECTOR_BYTES == 32
  return __builtin_shufflevector(a, b, f, f + 2, f + 4, f + 6);
#else
  return __builtin_shufflevector(a, b, f, f + 2);
#endif
}

template <int Step>
BRISK_INLINE Cut best_cut_along(const double* cells, Index begin, Index end, const CutRules rules,
                                double wanted) {
  constexpr int kWidth = kLanes<double>;
  using Pair = Vector<double, 2>;
  alignas(64) double sums[2 * (256 + kWidth)], gains[256 + kWidth];
  const Index count = end - begin;
  Pair sum = {};
  for (Index i = 0; i < begin; ++i) sum += load_as<Pair>(cells + 2 * Step * i);
#pragma GCC unroll 4
  for (Index i = 0; i < count; ++i) {
    store(sums + 2 * i, sum += load_as<Pair>(cells + 2 * Step * (begin + i)));
  }
  // Copies of the last cut fill the vector, and cannot beat it.
  BRISK_UNROLL
  for (int i = 0; i < kWidth - 1; ++i) store(sums + 2 * (count + i), sum);

  const auto value_of = [&](Doubles gradient, Doubles hessian) {
    const Doubles value = -gradient / (hessian + rules.l2 + 1e-15);
    return lesser(broadcast(rules.highest), greater(broadcast(rules.lowest), value));
  };
  // Where values have no bounds, the gain is loss + g^2 / h + g^2 / h. Products alone then show
  // that most cuts fall short, by a margin far above the rounding.
  const bool is_free = rules.lowest == -__builtin_inf() && rules.highest == __builtin_inf();
  const double needed = (wanted - rules.loss) * (1 - 1e-9);
  Doubles top = {};
  for (Index i = 0; i < count; i += kWidth) {
    const Doubles a = load(sums + 2 * i), b = load(sums + 2 * i + kWidth);
    const Doubles near_g = every_other<0>(a, b), near_h = every_other<1>(a, b);
    const Doubles far_g = rules.gradient - near_g, far_h = rules.hessian - near_h;
    // The search ends where the far side first gets too light.
    const unsigned ended =
        lane_bits(near_h >= rules.least_hessian) & lane_bits(far_h < rules.least_hessian);
    const Doubles near_d = near_h + rules.l2, far_d = far_h + rules.l2;
    const Doubles excess = near_g * near_g * far_d + (far_g * far_g - needed * far_d) * near_d;
    if (!lane_bits(excess > 0) && is_free) {
      if (ended) break;
      store(gains + i, Doubles{});
      continue;
    }
    const Doubles near = value_of(near_g, near_h), far = value_of(far_g, far_h);
    Doubles gain = Step > 0 ? rules.loss - near_g * near - far_g * far
                            : rules.loss - far_g * far - near_g * near;
    if (rules.trend != 0) gain = (near - far) * (Step * rules.trend) > 0 ? Doubles{} : gain;
    gain = near_h < rules.least_hessian ? Doubles{} : gain;
    if (ended) {
      Longs lanes;
      BRISK_UNROLL
      for (int lane = 0; lane < kWidth; ++lane) lanes[lane] = lane;
      gain = lanes < __builtin_ctz(ended) ? gain : Doubles{};
    }
    store(gains + i, gain);
    top = greater(gain, top);
    if (ended) break;
  }
  if (!lane_bits(top >= wanted)) return {};
  double best = 0;
  BRISK_UNROLL
  for (int lane = 0; lane < kWidth; ++lane) best = greater<double>(top[lane], best);
  if (best == 0) return {};
  for (Index i = 0;; i += kWidth) {
    if (const unsigned found = lane_bits(load(gains + i) == best)) {
      const Index at = i + __builtin_ctz(found);
      return {best, begin + at, sums[2 * at], sums[2 * at + 1]};
    }
  }
}

Cut best_cut(const double* cells, Index step, Index begin, Index end, const CutRules& rules,
             double wanted) {
  if (begin >= end) return {};
  return step > 0 ? best_cut_along<1>(cells, begin, end, rules, wanted)
                  : best_cut_along<-1>(cells, begin, end, rules, wanted);
}

// Each lane of `places` is below 16.
BRISK_INLINE Bytes look_up(const std::uint8_t* table, Bytes places) {
#if defined(BRISK_AVX512)
  const __m512i spread = _mm512_maskz_broadcast_i32x4(0xffff, load_as<__m128i>(table));
  return Bytes(_mm512_shuffle_epi8(spread, __m512i(places)));
#elif defined(BRISK_AVX2)
  const __m256i spread = _mm256_broadcastsi128_si256(load_as<__m128i>(table));
  return Bytes(_mm256_shuffle_epi8(spread, __m256i(places)));
#else
  Bytes found = {};
  for (int i = 0; i < kVectorBytes; ++i) found[i] = table[places[i]];
  return found;
#endif
}

// Not zero where the bin's bit is set.
BRISK_INLINE Bytes bits_of(const std::uint8_t* bits, Bytes bins) {
  static constexpr std::uint8_t kMasks[16] = {1, 2, 4, 8, 16, 32, 64, 128};
  const Bytes places = (bins >> 3) & 15;
  const Bytes low = look_up(bits, places), high = look_up(bits + 16, places);
  return (bins < 128 ? low : high) & look_up(kMasks, bins & 7);
}

// A row holds the first leaf that it may still reach, and each test moves on those that go right.
void find_leaves(const BinTest* tests, Index n_tests, const std::uint8_t* tile, Index stride,
                 std::uint8_t* leaves) {
  constexpr int kVectors = 4;
  for (Index row = 0; row < kBinTileRows; row += kVectors * kVectorBytes) {
    Bytes at[kVectors] = {};
    for (const BinTest* test = tests; test < tests + n_tests; ++test) {
      const std::uint8_t* column = tile + test->column * stride + row;
      const auto move_on = [&](auto goes_right) __attribute__((always_inline)) {
        const Bytes here = broadcast(test->first_leaf), right = broadcast(test->first_right_leaf);
        BRISK_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          const Bytes moved = goes_right(load(column + v * kVectorBytes)) ? right : here;
          at[v] = at[v] == here ? moved : at[v];
        }
      };
      if (test->is_categorical) {
        move_on([&](Bytes bins) { return bits_of(test->right_bins, bins) != 0; });
      } else {
        move_on([&](Bytes bins) { return bins - test->first_right_bin < test->n_right_bins; });
      }
    }
    BRISK_UNROLL
    for (int v = 0; v < kVectors; ++v) store(leaves + row + v * kVectorBytes, at[v]);
  }
}

bool sigmoid_derivatives(const double* scores, const double* targets, const double* weights,
                         Index count, float* gradients, float* hessians) {
  using Singles = Vector<float, kLanes<double>>;
  constexpr double kDoubt = 0x1p-47;  // several times what the two exponentials can be apart
  decltype(Singles{} != 0) is_unsure = {};
  const auto write = [&](float* out, Doubles value) {
    const Singles high = __builtin_convertvector(value * (1 + kDoubt), Singles);
    is_unsure |= high != __builtin_convertvector(value * (1 - kDoubt), Singles);
    store(out, high);
  };
  Doubles farthest = {};
  for (Index i = 0; i < count; i += kLanes<double>) {
    const Doubles score = load(scores + i), y = load(targets + i), weight = load(weights + i);
    const auto [power, excess] = exponential<double>(-score);
    const Doubles odds = multiply_add(power, excess, power), share = 1 / (1 + odds);
    write(gradients + i, weight * ((1 - y - y * odds) * share));
    write(hessians + i, weight * (odds * share * share));
    farthest = greater(magnitude(score), farthest);
  }
  return lane_sum(is_unsure) == 0 && !lane_bits(farthest > 36);
}

constexpr BinKernels kBinKernels = {add_flags,  best_cut,      find_leaves,   sigmoid_derivatives,
                                    bound_cuts, combine_cells, sigmoid_terms, weigh_derivatives};

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
