// The one loop of stochastic gradient descent.
#include "simd/sgd/mimicked_weights.hpp"
#include "simd/sgd/together.hpp"
#include "simd/sgd/weights.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

template <class Weights, class Row>
void step_alone(const SgdRule rule, const SgdVisit* visits, Index count, SgdBoundary& kept) {
  SgdBoundary state = kept;
  double odds = 1;
  // Looked up, since a branch on the class would be mispredicted half the time.
  const double signs[] = {-1, 1}, factors[] = {state.negative_factor, state.positive_factor};
  for (const SgdVisit* visit = visits; visit < visits + count; ++visit) {
    Row(visit[kVisitsAhead]).prefetch(rule.lines_ahead);
    const Row row(*visit);
    const bool is_own = visit->target == state.label;
    const double y = state.label < 0 ? visit->target : signs[is_own];
    const double rate = rate_at(rule, state.t, state.rate);
    const double sum = Weights::sum(rule, state, row), score = sum + state.intercept;
    const auto [loss, slope] = judge(rule, y, score, odds);
    state.loss += loss, state.spoiled += score - score;
    state.penalty += Weights::penalty(rule, state);

    double step;
    if (rule.schedule < SgdSchedule::pa1) [[likely]] {
      step = step_along(rule, slope, rate);
    } else if (rule.schedule == SgdSchedule::pa2) {
      step = -slope * (loss / (squares_of(row) + 0.5 / rule.eta0));
    } else {
      const double squares = squares_of(row);
      if (squares == 0) continue;
      step = -slope * lesser(rule.eta0, loss / squares);
    }
    step *= Weights::product(factors[is_own], visit->weight);

    const bool is_in_mean = state.t >= rule.average_from;
    Weights::advance(rule, state, row, sum, step, rate, is_in_mean);
    // Under a branch, the next score need not wait for this one.
    if (step != 0) state.intercept += step * rule.intercept_share;
    if (is_in_mean) Weights::count_in_mean(rule, state);
    if (rule.steadies_intercept) {
      state.steady_intercept += recency(state.t) * (state.intercept - state.steady_intercept);
    }
    ++state.t;
  }
  if (odds != 1) state.loss += __builtin_log(odds);
  kept = state;
}

void take_steps(const SgdRule& rule, const SgdVisit* visits, Index count, SgdBoundary& state) {
  with_row_type(rule, [&]<class Row>(Row) {
    if (rule.mimics) {
      step_alone<MimickedWeights<typename Row::Value>, Row>(rule, visits, count, state);
    } else if (rule.l1_share == 0) {
      step_alone<ScaledWeights, Row>(rule, visits, count, state);
    } else if constexpr (Row::kIsSparse) {
      step_alone<LazilyShrunkWeights, Row>(rule, visits, count, state);
    } else {
      step_alone<ShrunkWeights, Row>(rule, visits, count, state);
    }
  });
}

void take_steps_together(const SgdRule& rule, const SgdVisit* visits, Index count,
                         SgdBoundary* const* states, Index n_states, double* packed) {
  with_row_type(rule, [&]<class Row>(Row) {
    step_together<kMostClassVectors, Row>(rule, visits, count, states, n_states, packed);
  });
}

void settle(const SgdRule& rule, SgdBoundary& state) {
  if (rule.mimics) {
    state = rule.is_double ? MimickedWeights<double>::settled(rule.cols, state)
                           : MimickedWeights<float>::settled(rule.cols, state);
  } else if (rule.l1_share == 0) {
    state = ScaledWeights::settled(rule.cols, state);
  } else if (rule.is_sparse) {
    state = LazilyShrunkWeights::settled(rule.cols, state);
  }
}

template <class Body>
BRISK_INLINE auto with_weights(const SgdRule& rule, const SgdBoundary& state, Body body) {
  return rule.mimics && !rule.is_double ? body(static_cast<const float*>(state.weights))
                                        : body(static_cast<const double*>(state.weights));
}

SgdNorms measure(const SgdRule& rule, const SgdBoundary& state) {
  return with_weights(rule, state, [&](const auto* weights) {
    Sum squares, sizes;
    each_column(rule.cols, [&](auto at) BRISK_INLINE_BODY {
      squares += at.of(weights) * at.of(weights);
      sizes += magnitude(at.of(weights));
    });
    SgdNorms norms{squares.of_all(), sizes.of_all(), true};
    if (__builtin_isfinite(norms.sizes)) return norms;
    for (Index j = 0; j < rule.cols; ++j) norms.is_finite &= __builtin_isfinite(weights[j]) != 0;
    return norms;
  });
}

void score(const SgdRule& rule, const SgdVisit* visits, Index count, const SgdBoundary& state,
           double* scores) {
  with_row_type(rule, [&]<class Row>(Row) {
    with_weights(rule, state, [&](const auto* weights) {
      for (Index i = 0; i < count; ++i) {
        Row(visits[i + kVisitsAhead]).prefetch(rule.lines_ahead);
        scores[i] = dot(Row(visits[i]), weights) + state.intercept;
      }
    });
  });
}

}  // namespace

extern const SgdKernels sgd_table;
constinit const SgdKernels sgd_table = {kDoubles, take_steps, take_steps_together,
                                        settle,   measure,    score};

}  // namespace brisk::simd::BRISK_LEVEL
