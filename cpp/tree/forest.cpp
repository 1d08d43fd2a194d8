#include "tree/forest.hpp"

#include <numeric>
#include <optional>

#include "runtime/random.hpp"
#include "tree/row_copies.hpp"

namespace brisk::tree {
namespace {

// However many threads share a tree, they seldom gain more than this factor.
constexpr int kMostSharedTrees = 4;

void balance_classes(std::span<Example> examples, Index n_classes) {
  std::vector<double> totals(n_classes);
  for (const Example& example : examples) totals[example.target] += example.weight;
  const double share = std::accumulate(totals.begin(), totals.end(), 0.0) /
                       std::ranges::count_if(totals, [](double total) { return total > 0; });
  for (Example& example : examples) example.weight *= share / totals[example.target];
}

template <class Weight>
std::vector<Example> weighted_rows(const Training& training, Weight weight_of) {
  std::vector<Example> examples(training.rows);
  Index count = 0;
  for (std::uint32_t row = 0; row < training.rows; ++row) {
    const double weight = weight_of(row);
    examples[count] = {
        row, training.labels ? static_cast<std::uint32_t>(training.labels[row]) : row, weight};
    count += weight > 0;
  }
  examples.resize(count);
  return examples;
}

}  // namespace

Objective objective_of(const Training& training, Sampling sampling) {
  const Index rows = training.rows;
  require(training.width >= 1, "there are no classes or outputs");
  for (Index i = 0; training.labels && i < rows; ++i) {
    require(training.labels[i] >= 0 && training.labels[i] < training.width,
            "a label is out of range");
  }
  bool is_whole = !sampling.balances_classes;
  double total = static_cast<double>(sampling.draws ? sampling.draws : rows);
  if (training.weights && !sampling.draws) {
    total = std::accumulate(training.weights, training.weights + rows, 0.0);
    is_whole = is_whole && std::all_of(training.weights, training.weights + rows,
                                       [](double weight) { return weight == std::floor(weight); });
  }
  Objective objective;
  objective.impurity = training.impurity;
  objective.width = training.width;
  objective.targets = training.targets;
  objective.prepare(is_whole, total, rows);
  return objective;
}

std::vector<Example> examples_of(const Training& training, Sampling sampling,
                                 const std::uint32_t* counts) {
  const double* weights = training.weights;
  std::vector<Example> examples =
      counts ? weighted_rows(training, [=](Index row) { return counts[row]; })
             : weighted_rows(training, [=](Index row) { return weights ? weights[row] : 1; });
  if (sampling.balances_classes) balance_classes(examples, training.width);
  return examples;
}

Bootstrap::Bootstrap(Index rows, const double* weights, Index draws) : rows_(rows), draws_(draws) {
  require(rows >= 1 && draws >= 1 && draws < Index{1} << 31, "the number of draws is out of range");
  if (!weights || std::all_of(weights, weights + rows, [=](double w) { return w == weights[0]; })) {
    return;
  }
  const double total = std::accumulate(weights, weights + rows, 0.0);
  std::vector<std::uint32_t> light, heavy;
  kept_.resize(rows);
  // A row that rounding leaves unpaired must not be drawn if its weight is zero.
  aliases_.assign(rows,
                  static_cast<std::uint32_t>(std::max_element(weights, weights + rows) - weights));
  for (std::uint32_t row = 0; row < rows; ++row) {
    kept_[row] = weights[row] / total * rows;
    (kept_[row] < 1 ? light : heavy).push_back(row);
  }
  while (!light.empty() && !heavy.empty()) {
    const std::uint32_t donor = aliases_[light.back()] = heavy.back();
    kept_[donor] -= 1 - kept_[light.back()];
    light.pop_back();
    if (kept_[donor] >= 1) continue;
    heavy.pop_back();
    light.push_back(donor);
  }
}

std::vector<std::uint32_t> Bootstrap::counts(Job& job, std::uint64_t seed) const {
  std::vector<std::uint32_t> counts(rows_);
  Random random(seed, 4);
  for (Index draw = 1; draw <= draws_; ++draw) {
    if (draw % (1 << 20) == 0) job.checkpoint();
    const Index row = random.below(rows_);
    ++counts[kept_.empty() || random.uniform() < kept_[row] ? row : aliases_[row]];
  }
  return counts;
}

void grow_forest(Job& job, const RankedTable& table, const Training& training, const Growth& growth,
                 Sampling sampling, std::span<const std::uint64_t> seeds,
                 Callback<Index, const Tree&> take) {
  Objective objective = objective_of(training, sampling);
  objective.may_have_categories = std::ranges::any_of(table.columns(), &Column::is_categorical);
  std::optional<Bootstrap> bootstrap;
  if (sampling.draws) bootstrap.emplace(training.rows, training.weights, sampling.draws);

  const Index count = std::ssize(seeds);
  const RowCopies copies(job, table, objective, growth, count);

  const auto grow = [&](Index i, int) {
    std::vector<Example> examples = examples_of(
        training, sampling, bootstrap ? bootstrap->counts(job, seeds[i]).data() : nullptr);
    take(i, grow_tree(job, table, objective, growth, examples, seeds[i], &copies));
    job.advance(1);
  };
  // If a last round of trees would leave half of the threads idle, they do better inside each.
  const Index last_round = count % job.threads();
  const bool shares_last_round = last_round <= std::min(job.threads() / 2, kMostSharedTrees);
  const Index apart = shares_last_round && count < 8 * job.threads() ? count - last_round : count;
  job.for_each(apart, apart * (1e4 + 100.0 * training.rows * growth.max_features), grow);
  for (Index i = apart; i < count; ++i) grow(i, 0);
}

}  // namespace brisk::tree
