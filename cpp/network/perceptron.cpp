#include "network/perceptron.hpp"

#include "network/perceptron_weights.hpp"
#include "runtime/random.hpp"

namespace brisk::network {
namespace {

[[gnu::always_inline]] inline void prefetch(const void* row) {
  for (int at = 0; at < 256; at += 64) __builtin_prefetch(static_cast<const char*>(row) + at);
}

template <class T>
[[gnu::always_inline]] inline void prefetch(Entries<T> row) {
  __builtin_prefetch(row.columns), __builtin_prefetch(row.columns + 16);
  prefetch(row.values);
}

template <class Table>
Index train(Job& job, Table X, const Examples& examples, Positive positive,
            const PerceptronRule& rule, std::uint64_t seed, PerceptronState state) {
  constexpr Index kAhead = 8;
  PerceptronWeights weights(rule, state, X.cols);
  std::vector<Index> order(X.rows);
  std::iota(order.begin(), order.end(), 0);

  double best = INFINITY;
  for (Index epoch = 1, stalled = 0;; ++epoch) {
    if (rule.shuffles) Random(seed, epoch).shuffle(order.data(), X.rows);
    double loss = 0;
    for (Index i = 0; i < X.rows; ++i) {
      if (i % 512 == 0) job.checkpoint();
      prefetch(X.row(order[std::min(i + kAhead, X.rows - 1)]));
      const auto row = X.row(order[i]);
      const double sign = examples.labels[order[i]] == positive.label ? 1 : -1;
      const double margin = sign * weights.score(row);
      weights.decay();
      if (!(margin > 0)) {
        loss -= margin;
        weights.add(row, rule.rate * (sign > 0 ? positive.factor : -1) * examples.weight(order[i]));
      }
      weights.finish_step();
    }
    weights.settle();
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
  const auto run = [&](auto X) { return train(job, X, examples, positive, rule, seed, state); };
  return examples.X.is_sparse() ? examples.X.sparse().visit(run) : examples.X.dense().visit(run);
}

}  // namespace brisk::network
