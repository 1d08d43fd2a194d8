#include "tree/gradient/booster.hpp"

namespace brisk::tree::gradient {

Booster::Booster(const Problem& problem, GrowTree grow, LeafRows leaf_rows)
    : residuals(problem),
      problem_(problem),
      grow_(std::move(grow)),
      leaf_rows_(std::move(leaf_rows)) {}

const double* Booster::weights_in_bag(const std::uint8_t* roles) {
  const Index n_rows = problem_.n_rows;
  if (std::count(roles, roles + n_rows, kInBag) == n_rows) return problem_.weights;
  weights_.resize(n_rows);
  for (Index i = 0; i < n_rows; ++i) {
    weights_[i] = (roles[i] == kInBag) * (problem_.weights ? problem_.weights[i] : 1);
  }
  return weights_.data();
}

std::vector<Tree> Booster::add_round(Job& job, double rate, const std::uint64_t* seeds,
                                     const std::uint8_t* roles) {
  residuals.clip(roles);
  Training training{};
  training.rows = problem_.n_rows, training.width = 1;
  training.impurity = Impurity::squared_error;
  training.weights = weights_in_bag(roles);
  const bool selects = problem_.loss == Loss::absolute_error || problem_.loss == Loss::quantile ||
                       problem_.loss == Loss::huber;
  const double cycles = (selects ? 20.0 : 2.0) * problem_.n_rows;

  std::vector<Tree> trees;
  for (Index k = 0; k < problem_.n_scores; ++k) {
    job.checkpoint();
    training.targets = residuals.of_score(k);
    Tree& tree = trees.emplace_back(grow_(job, training, seeds[k]));
    const std::span<const RowList> rows = leaf_rows_.find(job, tree);
    job.for_each(tree.size(), cycles, [&](Index node, int) {
      if (tree.nodes[node].left >= 0 || problem_.loss == Loss::squared_error) return;
      *tree.value(node) = residuals.leaf_value(k, rows[node], training.weights);
    });
    // The leaves' rows interleave, so threads would share every cache line.
    double* scores = problem_.scores + k * problem_.n_rows;
    for (Index node = 0; node < tree.size(); ++node) {
      if (tree.nodes[node].left >= 0) continue;
      const double step = rate * *tree.value(node);
      for (const Index row : rows[node]) scores[row] += step;
    }
  }
  return trees;
}

}  // namespace brisk::tree::gradient
