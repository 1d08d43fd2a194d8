// The weights as scikit-learn keeps them, for the accelerator. It must round where scikit-learn
// does, since large steps magnify a last bit, and it follows scikit-learn where we would not:
//
// - The weights have the type of X.
// - L1 reaches only the columns of the present row, and the mean does not see it do so.
// - The norms in the stopping rule cover only the columns of the last row that was added.
//
// Here `totals` is a mean: (totals + sums.scales * weights) / divisor.
#pragma once

#include "simd/sgd/losses.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

template <class W>
struct MimickedWeights {
  [[gnu::noinline]] static SgdBoundary settled(Index cols, SgdBoundary state) {
    W *weights = static_cast<W*>(state.weights), *mean = static_cast<W*>(state.totals);
    const W pending = state.sums.scales, share = 1 / state.divisor, scale = state.sums.scale;
    for (Index j = 0; mean && j < cols; ++j) mean[j] = (mean[j] + pending * weights[j]) * share;
    for (Index j = 0; j < cols; ++j) weights[j] *= scale;
    state.sums.scale = state.divisor = 1, state.sums.scales = 0;
    return state;
  }

  BRISK_INLINE static double product(double a, double b) { return rounded<W>(rounded<W>(a) * b); }

  BRISK_INLINE static void count_in_mean(const SgdRule& rule, SgdBoundary& state) {
    state.intercept_total += (state.intercept - state.intercept_total) / place_in_mean(rule, state);
  }

  BRISK_INLINE static double penalty(const SgdRule& rule, const SgdBoundary& state) {
    return 0.5 * rule.l2_share * state.squares + rule.l1_share * state.sizes;
  }

  template <class Row>
  BRISK_INLINE static double sum(const SgdRule& rule, const SgdBoundary& state, Row row) {
    const W* weights = static_cast<const W*>(state.weights);
    double total = 0;
    // Rounding to float32 hides the order of a sum.
    if (Row::kIsSparse || (sizeof(W) == 8 && magnifies_rounding(rule.loss))) {
      for (Index at = 0; at < row.count; ++at) total += weights[row.column(at)] * row.values[at];
    } else if constexpr (sizeof(W) == 8) {
      total = dot(row, weights);
    } else {
      total = sum_along(row, [&](auto at, auto) BRISK_INLINE_BODY {
        return narrow_products(at, row.values, weights);
      });
    }
    return rounded<W>(total * state.sums.scale);
  }

  template <class Row>
  BRISK_INLINE static void advance(const SgdRule& rule, SgdBoundary& state, Row row, double,
                                   double step, double rate, bool is_in_mean) {
    const W decay = decay_at(rule, rate);
    state.sums.scale *= decay, state.squares *= decay * decay, state.sizes *= decay;
    if (state.sums.scale < (sizeof(W) == 8 ? 1e-9 : 1e-6)) [[unlikely]] {
      state = settled(rule.cols, state);
    }
    if (step != 0) add(state, row, step);
    if (is_in_mean) extend_mean(state, row, step, place_in_mean(rule, state));
    if (state.taken) shrink(state, row, shrinkage_at(rule, rate));
  }

 private:
  BRISK_INLINE static double narrow_products(OneCell at, const float* a, const float* b) {
    return a[at.j] * b[at.j];
  }
  BRISK_INLINE static Doubles narrow_products(ManyCells at, const float* a, const float* b) {
    float products[kDoubles];
    store(products, load_as<NarrowedDoubles>(a + at.j) * load_as<NarrowedDoubles>(b + at.j));
    return load_doubles(products);
  }

  BRISK_INLINE static double place_in_mean(const SgdRule& rule, const SgdBoundary& state) {
    return state.t - rule.average_from + 1;
  }

  template <class Row>
  BRISK_INLINE static void add(SgdBoundary& state, Row row, W step) {
    W* weights = static_cast<W*>(state.weights);
    const W scale = state.sums.scale;
    const double factor = step / scale;
    Sum sizes;
    const double squares = sum_along(row, [&](auto at, auto x) BRISK_INLINE_BODY {
      const auto weight = at.of(weights) + x * factor;
      at.put(weights, weight);
      sizes += magnitude(weight);
      return weight * weight;
    });
    state.squares = squares * (scale * scale), state.sizes = Row::total(sizes) * scale;
  }

  template <class Row>
  BRISK_INLINE static void extend_mean(SgdBoundary& state, Row row, W step, W place) {
    W* mean = static_cast<W*>(state.totals);
    const double pending = state.sums.scales, factor = -step / state.sums.scale;
    if (step != 0) {
      row.each([=](auto at, auto x)
                   BRISK_INLINE_BODY { at.put(mean, at.of(mean) + pending * x * factor); });
    }
    const double share = 1.0 / place;
    if (place > 1) state.divisor /= 1 - share;
    state.sums.scales += share * state.divisor * state.sums.scale;
  }

  template <class Row>
  BRISK_INLINE static void shrink(SgdBoundary& state, Row row, double shrinkage) {
    W *weights = static_cast<W*>(state.weights), *taken = static_cast<W*>(state.taken);
    const double owed = state.sums.owed += shrinkage, scale = state.sums.scale;
    row.each([=]<class V>(auto at, V) BRISK_INLINE_BODY {
      const V before = at.of(weights), zero = {};
      const V sign = before > 0 ? zero + 1 : zero - 1;
      const V left = greater(magnitude(before) - (owed + sign * at.of(taken)) / scale, zero);
      const V after = rounded<W>(before == 0 ? zero : sign * left + 0.0);
      at.put(weights, after);
      at.put(taken, at.of(taken) + scale * (after - before));
    });
  }
};

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
