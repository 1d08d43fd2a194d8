#include "network/perceptron.hpp"

#include <cmath>
#include <vector>

#include "runtime/random.hpp"
#include "simd/product.hpp"

namespace brisk::network {
namespace {

template <class T>
Index train(Job& job, Matrix<const T> X, const Examples& examples, Positive positive,
            const PerceptronRule& rule, std::uint64_t seed, PerceptronState state) {
  constexpr Index kAhead = 8;
  double* const weights = state.weights;
  const bool is_penalised = rule.l2 > 0 || rule.l1 > 0;
  const double decay = std::max(0.0, 1 - rule.rate * rule.l2), shrinkage = rule.rate * rule.l1;
  std::vector<Index> order(X.rows);
  std::iota(order.begin(), order.end(), 0);
  // The steps for which the weights have stood still are added to the totals all at once.
  Index still = 0;
  const auto add_to_totals = [&] {
    for (Index j = 0; rule.averages && j <= X.cols; ++j) state.totals[j] += still * weights[j];
    still = 0;
  };

  double best = INFINITY;
  for (Index epoch = 1, stalled = 0;; ++epoch) {
    if (rule.shuffles) Random(seed, epoch).shuffle(order.data(), X.rows);
    double loss = 0;
    for (Index i = 0; i < X.rows; ++i, ++still) {
      if (i % 512 == 0) job.checkpoint();
      const char* ahead =
          reinterpret_cast<const char*>(X.row(order[std::min(i + kAhead, X.rows - 1)]));
      for (int at = 0; at < 256; at += 64) __builtin_prefetch(ahead + at);
      const T* row = X.row(order[i]);
      const double sign = examples.labels[order[i]] == positive.label ? 1 : -1;
      const double margin = sign * (simd::dot(row, weights, X.cols) + weights[X.cols]);
      if (margin > 0 && !is_penalised) continue;
      add_to_totals();
      const double weight = margin > 0 ? 0 : examples.weight(order[i]);
      const double step = rule.rate * (sign > 0 ? positive.factor : -1) * weight;
      loss -= std::min(margin, 0.0);
      for (Index j = 0; j < X.cols; ++j) weights[j] = decay * weights[j] + step * row[j];
      for (Index j = 0; shrinkage > 0 && j < X.cols; ++j) {
        weights[j] -= std::clamp(weights[j], -shrinkage, shrinkage);
      }
      weights[X.cols] += rule.has_intercept * step;
    }
    add_to_totals();
    require(std::isfinite(loss), "X holds values so large that the weights overflow. Scale it.");
    stalled = loss > best - rule.tolerance * X.rows ? stalled + 1 : 0;
    best = std::min(best, loss);
    job.advance(1);
    if (stalled >= rule.patience || epoch >= rule.most_epochs) return epoch;
  }
}

}  // namespace

Index train_perceptron(Job& job, const Examples& examples, Positive positive,
                       const PerceptronRule& rule, std::uint64_t seed, PerceptronState state) {
  return examples.X.visit(
      [&](auto X) { return train(job, X, examples, positive, rule, seed, state); });
}

}  // namespace brisk::network
