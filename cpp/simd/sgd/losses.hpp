// Losses and rates, for one score or for a vector of them.
#pragma once

#include "simd/activations.hpp"
#include "simd/sgd/cells.hpp"

namespace brisk::simd::BRISK_LEVEL {
namespace {

template <class V>
struct Verdict {
  V loss;
  V slope;  // of the loss, by the score
};

// Part of the logistic loss is the logarithm of a factor. The factors of many steps are multiplied
// in `odds`, so that one logarithm serves them all.
BRISK_INLINE Verdict<double> logistic(double y, double score, double& odds) {
  const double share = y > 0;
  if (score <= -37) return {-share * score, __builtin_exp(score) - share};
  const double power = __builtin_exp(-score);
  Verdict<double> verdict{(1 - share) * score, ((1 - share) - share * power) / (1 + power)};
  if ((odds *= 1 + power) > 1e250) verdict.loss += __builtin_log(odds), odds = 1;
  return verdict;
}

// Here a factor is at most 2.
BRISK_INLINE Verdict<Doubles> logistic(Doubles y, Doubles score, Doubles& odds) {
  const Doubles margin = y * score;
  const auto [power_of_two, excess] = exponential<double>(-magnitude(score));
  const Doubles power = multiply_add(power_of_two, excess, power_of_two);
  odds *= 1 + power;
  return {greater(-margin, Doubles{}), -y * (margin > 0 ? power : broadcast(1.0)) / (1 + power)};
}

// A class's y is 1 or -1.
template <class V>
BRISK_INLINE Verdict<V> judge(const SgdRule& rule, V y, V score, V& odds) {
  const V zero = {}, epsilon = filled<V>(rule.epsilon);
  switch (rule.loss) {
    case SgdLoss::hinge:
    case SgdLoss::perceptron: {
      const V shortfall = (rule.loss == SgdLoss::hinge ? 1.0 : 0.0) - y * score;
      return {greater(shortfall, zero), shortfall >= 0 ? -y : zero};
    }
    case SgdLoss::squared_hinge: {
      const V shortfall = greater(1 - y * score, zero);
      return {shortfall * shortfall, -2 * y * shortfall};
    }
    case SgdLoss::modified_huber: {
      const V shortfall = greater(1 - y * score, zero), capped = lesser(shortfall, filled<V>(2));
      return {capped * (2 * shortfall - capped), -2 * y * capped};
    }
    case SgdLoss::log_loss:
      return logistic(y, score, odds);
    case SgdLoss::squared_error:
      return {0.5 * (score - y) * (score - y), score - y};
    case SgdLoss::huber: {
      const V error = score - y, capped = clamped(error, -epsilon, epsilon);
      return {capped * (error - 0.5 * capped), capped};
    }
    case SgdLoss::epsilon_insensitive: {
      const V error = score - y, excess = magnitude(error) - epsilon;
      return {greater(excess, zero), excess > 0 ? (error > 0 ? zero + 1 : zero - 1) : zero};
    }
    default: {
      const V error = score - y, excess = error - clamped(error, -epsilon, epsilon);
      return {excess * excess, 2 * excess};
    }
  }
}

// Whether steps that are too large let a difference in a score's last bit grow into another fit.
// They do not if the slope has only a few values, or is linear in the score.
BRISK_INLINE bool magnifies_rounding(SgdLoss loss) {
  return loss != SgdLoss::hinge && loss != SgdLoss::perceptron &&
         loss != SgdLoss::epsilon_insensitive && loss != SgdLoss::squared_error;
}

// `held` is the rate of the schedules that do not follow t.
BRISK_INLINE double rate_at(const SgdRule& rule, double t, double held) {
  if (rule.schedule == SgdSchedule::optimal) return 1 / (rule.alpha * (rule.head_start + t - 1));
  if (rule.schedule != SgdSchedule::invscaling) return held;
  if (!(rule.mimics && magnifies_rounding(rule.loss))) {
    if (rule.power_t == 0.25) return rule.eta0 / __builtin_sqrt(__builtin_sqrt(t));
    if (rule.power_t == 0.5) return rule.eta0 / __builtin_sqrt(t);
  }
  return rule.eta0 / __builtin_pow(t, rule.power_t);
}

template <class V>
BRISK_INLINE V step_along(const SgdRule& rule, V slope, double rate) {
  const V limit = filled<V>(rule.largest_slope);
  return -rate * clamped(slope, -limit, limit);
}

BRISK_INLINE double decay_at(const SgdRule& rule, double rate) {
  return greater(1 - rule.l2_share * rate * rule.alpha, 0.0);
}

BRISK_INLINE double shrinkage_at(const SgdRule& rule, double rate) {
  return rule.l1_share * rate * rule.alpha;
}

// A longer mean is hardly steadier, and would lag behind a stream whose classes drift.
constexpr double kLongestMemory = 2000;

// The weight of step t in a running mean over about the last twentieth of all steps.
BRISK_INLINE double recency(double t) { return greater(20 / (t + 19), 1 / kLongestMemory); }

}  // namespace
}  // namespace brisk::simd::BRISK_LEVEL
