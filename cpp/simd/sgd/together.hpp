// Steps of several classes at once, one in each lane. They share a row, its rate and the scale, and
// no lane's arithmetic depends on the others, so any grouping of the classes gives the same bits.
#pragma once

#include "simd/sgd/weights.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

// What differs between the classes of one vector. Spare lanes have factors of 0.
struct ClassLanes {
  Doubles label, positive_factor, negative_factor;
  Doubles intercept, steady_intercept, squares, loss, penalty, spoiled;

  template <class Copy>
  BRISK_INLINE void pair_with(SgdBoundary& state, Copy copy) {
    copy(label, state.label), copy(positive_factor, state.positive_factor);
    copy(negative_factor, state.negative_factor), copy(intercept, state.intercept);
    copy(steady_intercept, state.steady_intercept), copy(squares, state.squares);
    copy(loss, state.loss), copy(penalty, state.penalty), copy(spoiled, state.spoiled);
  }
};

template <int Vectors, class Row>
BRISK_INLINE void sum_each_class(Row row, const double* packed, Doubles (&sums)[Vectors]) {
  Doubles odd[Vectors] = {}, even[Vectors] = {};
  for (Index at = 0; at < row.count; ++at) {
    const double* weights = packed + row.column(at) * Vectors * kDoubles;
    const Doubles x = broadcast<double>(row.values[at]);
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Doubles sum = multiply_add(x, load(weights + v * kDoubles), odd[v]);
      odd[v] = even[v], even[v] = sum;
    }
  }
  BRISK_UNROLL
  for (int v = 0; v < Vectors; ++v) sums[v] = odd[v] + even[v];
}

// Returns the sum of the row's squares.
template <int Vectors, class Row>
BRISK_INLINE double add_to_each_class(Row row, const Doubles (&factors)[Vectors], double* packed) {
  Sum squares;
  for (Index at = 0; at < row.count; ++at) {
    double* weights = packed + row.column(at) * Vectors * kDoubles;
    const double x = row.values[at];
    squares += x * x;
    BRISK_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      double* lanes = weights + v * kDoubles;
      store(lanes, multiply_add(broadcast(x), factors[v], load(lanes)));
    }
  }
  return squares.of_cells();
}

template <int Vectors, class Row>
void step_together(const SgdRule rule, const SgdVisit* visits, Index count,
                   SgdBoundary* const* states, Index n_states, double* packed) {
  if constexpr (Vectors > 1) {
    if (n_states <= (Vectors - 1) * kDoubles) {
      return step_together<Vectors - 1, Row>(rule, visits, count, states, n_states, packed);
    }
  }
  ClassLanes classes[Vectors] = {};
  Doubles odds[Vectors];
  for (Doubles& each : odds) each = broadcast(1.0);
  for (Index k = 0; k < n_states; ++k) {
    classes[k / kDoubles].pair_with(
        *states[k], [=](Doubles& lanes, double value) { lanes[k % kDoubles] = value; });
  }
  double t = states[0]->t, scale = states[0]->sums.scale;

  for (const SgdVisit* visit = visits; visit < visits + count; ++visit, ++t) {
    Row(visit[kVisitsAhead]).prefetch(rule.lines_ahead);
    const Row row(*visit);
    const double rate = rate_at(rule, t, rule.eta0), decay = decay_at(rule, rate);
    Doubles sums[Vectors], steps[Vectors];
    sum_each_class(row, packed, sums);
    Longs moves = {};
    for (int v = 0; v < Vectors; ++v) {
      ClassLanes& lanes = classes[v];
      const Longs is_own = lanes.label == visit->target;
      const Doubles score = (sums[v] *= scale) + lanes.intercept;
      const auto [loss, slope] =
          judge(rule, is_own ? broadcast(1.0) : broadcast(-1.0), score, odds[v]);
      steps[v] = step_along(rule, slope, rate) *
                 ((is_own ? lanes.positive_factor : lanes.negative_factor) * visit->weight);
      moves |= steps[v] != 0;
      lanes.loss += loss, lanes.spoiled += score - score;
      lanes.penalty += 0.5 * rule.l2_share * lanes.squares;
      lanes.squares *= decay * decay;
      lanes.intercept += steps[v] * rule.intercept_share;
      if (rule.steadies_intercept) {
        lanes.steady_intercept += recency(t) * (lanes.intercept - lanes.steady_intercept);
      }
    }
    if ((scale *= decay) < kLeastScale) [[unlikely]] {
      for (Index at = 0; at < rule.cols * Vectors * kDoubles; ++at) packed[at] *= scale;
      scale = 1;
    }
    if (!lane_bits(moves)) continue;
    Doubles factors[Vectors];
    for (int v = 0; v < Vectors; ++v) factors[v] = steps[v] * (1 / scale);
    const double squares = add_to_each_class(row, factors, packed);
    for (int v = 0; v < Vectors; ++v) {
      classes[v].squares += steps[v] * (2 * decay * sums[v] + steps[v] * squares);
    }
  }

  if (rule.loss == SgdLoss::log_loss) {
    for (int v = 0; v < Vectors; ++v) classes[v].loss += logarithm<double>(odds[v]);
  }
  for (Index k = 0; k < n_states; ++k) {
    classes[k / kDoubles].pair_with(
        *states[k], [=](const Doubles& lanes, double& value) { value = lanes[k % kDoubles]; });
    states[k]->t = t, states[k]->sums.scale = scale;
  }
}

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
