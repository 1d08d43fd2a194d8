// How a step changes the weights.
//
// A penalty shrinks every weight at every step, and a mean adds them all up. So that a step costs
// only its row's entries, both are kept as a few running sums, until `settled` applies them. The
// totals assume that each stored value has stood since then, and are corrected when one changes.
//
// The slow paths take and return the state by value, so that the loop can keep it in registers.
#pragma once

#include "simd/sgd/losses.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

// Stored values grow as the scale falls. They must not overflow, and totals lose as many digits.
constexpr double kLeastScale = 1e-20, kLeastAveragedScale = 1e-4;

BRISK_INLINE double* doubles(void* array) { return static_cast<double*>(array); }

BRISK_INLINE bool is_scale_spent(const SgdBoundary& state) {
  return state.sums.scale < (state.totals ? kLeastAveragedScale : kLeastScale);
}

struct OwnArithmetic {
  BRISK_INLINE static double product(double a, double b) { return a * b; }

  BRISK_INLINE static void count_in_mean(const SgdRule&, SgdBoundary& state) {
    state.intercept_total += state.intercept;
    ++state.n_averaged;
  }

  // With L1, the driver takes the penalty from the weights at the epoch's end.
  BRISK_INLINE static double penalty(const SgdRule& rule, const SgdBoundary& state) {
    return 0.5 * rule.l2_share * state.squares;
  }
};

// No penalty, or L2.
struct ScaledWeights : OwnArithmetic {
  [[gnu::noinline]] static SgdBoundary settled(Index cols, SgdBoundary state) {
    double *weights = doubles(state.weights), *totals = doubles(state.totals);
    const SgdSums sums = state.sums;
    if (sums.scales != 0) {
      each_column(cols,
                  [=](auto at) { at.put(totals, at.of(totals) + sums.scales * at.of(weights)); });
    }
    if (sums.scale != 1) {
      each_column(cols, [=](auto at) { at.put(weights, sums.scale * at.of(weights)); });
    }
    state.sums = {1, 0, 0, 0, 0};
    return state;
  }

  // The score without the intercept.
  template <class Row>
  BRISK_INLINE static double sum(const SgdRule&, const SgdBoundary& state, Row row) {
    return state.sums.scale * dot(row, doubles(state.weights));
  }

  template <class Row>
  BRISK_INLINE static void advance(const SgdRule& rule, SgdBoundary& state, Row row, double sum,
                                   double step, double rate, bool is_in_mean) {
    const double decay = decay_at(rule, rate);
    state.sums.scale *= decay;
    state.squares *= decay * decay;
    if (is_scale_spent(state)) [[unlikely]] {
      state = settled(rule.cols, state);
    }
    if (step != 0) {
      double *weights = doubles(state.weights), *totals = doubles(state.totals);
      const double factor = step * (1 / state.sums.scale), missed = factor * state.sums.scales;
      const double squares = sum_along(row, [=](auto at, auto x) BRISK_INLINE_BODY {
        at.put(weights, at.of(weights) + factor * x);
        return x * x;
      });
      state.squares += step * (2 * decay * sum + step * squares);
      if (state.sums.scales != 0) {
        row.each([=](auto at, auto x)
                     BRISK_INLINE_BODY { at.put(totals, at.of(totals) - missed * x); });
      }
    }
    if (is_in_mean) state.sums.scales += state.sums.scale;
  }
};

// Moves a weight toward zero by what it still owes, and books what that took.
template <class At, class V>
BRISK_INLINE V after_paying(V weight, double owed, V taken, At at, double* account) {
  const V paid = clamped(weight, taken - owed, taken + owed);
  at.put(account, taken - paid);
  return weight - paid;
}

// L1 on dense rows, where a step touches every weight anyway.
struct ShrunkWeights : OwnArithmetic {
  template <class Row>
  BRISK_INLINE static double sum(const SgdRule&, const SgdBoundary& state, Row row) {
    return dot(row, doubles(state.weights));
  }

  template <class Row>
  BRISK_INLINE static void advance(const SgdRule& rule, SgdBoundary& state, Row row, double,
                                   double step, double rate, bool is_in_mean) {
    double *weights = doubles(state.weights), *totals = doubles(state.totals);
    double* taken = doubles(state.taken);
    const double decay = decay_at(rule, rate), shrinkage = shrinkage_at(rule, rate);
    const double owed = state.sums.owed += shrinkage;
    row.each([=]<class V>(auto at, V x) BRISK_INLINE_BODY {
      V weight = decay * at.of(weights) + step * x;
      weight = taken ? after_paying(weight, owed, at.of(taken), at, taken)
                     : weight - clamped(weight, filled<V>(-shrinkage), filled<V>(shrinkage));
      at.put(weights, weight);
      if (is_in_mean) at.put(totals, at.of(totals) + weight);
    });
  }
};

// The same rule on sparse rows. Between its updates a weight only shrinks, and pays all that it
// owes until it reaches zero. The history tells at which step that was.
struct LazilyShrunkWeights : OwnArithmetic {
  [[gnu::noinline]] static SgdBoundary settled(Index cols, SgdBoundary state) {
    double *weights = doubles(state.weights), *totals = doubles(state.totals);
    for (Index j = 0; j < cols; ++j) {
      if (weights[j] == 0) continue;
      if (totals) totals[j] += total_of(state, weights[j]);
      if (state.taken) doubles(state.taken)[j] = taken_from(state, j);
      weights[j] = state.sums.scale * after_shrinking(state, weights[j]);
    }
    state.history[0] = state.sums = {1, 0, 0, 0, state.sums.owed};
    state.history_size = 1;
    return state;
  }

  template <class Row>
  BRISK_INLINE static double sum(const SgdRule&, const SgdBoundary& state, Row row) {
    return state.sums.scale * sum_along(row, [&](OneCell at, double x) BRISK_INLINE_BODY {
             return x * after_shrinking(state, at.of(doubles(state.weights)));
           });
  }

  template <class Row>
  BRISK_INLINE static void advance(const SgdRule& rule, SgdBoundary& state, Row row, double,
                                   double step, double rate, bool is_in_mean) {
    SgdSums& sums = state.sums;
    sums.scale *= decay_at(rule, rate);
    if (is_scale_spent(state) || state.history_size == state.history_capacity) [[unlikely]] {
      state = settled(rule.cols, state);
    }
    const double inverse = 1 / sums.scale;
    if (step != 0) {
      double *weights = doubles(state.weights), *totals = doubles(state.totals);
      row.each([&](OneCell at, double x) BRISK_INLINE_BODY {
        const double before = at.of(weights);
        double weight = sums.scale * after_shrinking(state, before) + step * x;
        if (state.taken) {
          weight =
              after_paying(weight, sums.owed, taken_from(state, at.j), at, doubles(state.taken));
        }
        const double stored =
            weight == 0 ? 0 : weight * inverse + __builtin_copysign(sums.shrunk, weight);
        if (totals) totals[at.j] += total_of(state, before) - total_of(state, stored);
        at.put(weights, stored);
      });
    }
    const double shrinkage = shrinkage_at(rule, rate);
    sums.owed += shrinkage;
    sums.shrunk += shrinkage * inverse;
    if (is_in_mean) sums.scales += sums.scale, sums.losses += sums.scale * sums.shrunk;
    state.history[state.history_size++] = sums;
  }

 private:
  BRISK_INLINE static double after_shrinking(const SgdBoundary& state, double stored) {
    // In a vector, the compiler does not make branches of this.
    using Pair = Vector<double, 2>;
    const Pair limit = {state.sums.shrunk, 0};
    return stored - clamped(Pair{stored, 0}, -limit, limit)[0];
  }

  // The sums after the last step that left a stored value of this size above zero.
  BRISK_INLINE static const SgdSums* last_alive(const SgdBoundary& state, double size) {
    const SgdSums* last = state.history;
    if (!(size <= state.sums.shrunk)) return last + state.history_size - 1;
    for (Index count = state.history_size - 1; count > 1; count -= count / 2) {
      last += last[count / 2].shrunk < size ? count / 2 : 0;
    }
    return last;
  }

  // The sum of the weights that this stored value would have stood for.
  BRISK_INLINE static double total_of(const SgdBoundary& state, double stored) {
    if (stored == 0) return 0;
    const SgdSums* last = last_alive(state, magnitude(stored));
    return __builtin_copysign(magnitude(stored) * last->scales - last->losses, stored);
  }

  BRISK_INLINE static double taken_from(const SgdBoundary& state, Index j) {
    const double stored = doubles(state.weights)[j], size = magnitude(stored);
    if (stored == 0) return doubles(state.taken)[j];
    if (!(size <= state.sums.shrunk)) return __builtin_copysign(state.sums.owed, -stored);
    const SgdSums* last = last_alive(state, size);
    return __builtin_copysign(last->owed + last[1].scale * (size - last->shrunk), -stored);
  }
};

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
