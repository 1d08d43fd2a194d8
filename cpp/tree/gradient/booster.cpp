#include "tree/gradient/booster.hpp"

namespace brisk::tree::gradient {

Booster::Booster(const Problem& problem, GrowTree grow, LeafRows leaf_rows)
    : residuals(problem),
      problem_(problem),
      grow_(std::move(grow)),
      leaf_rows_(std::move(leaf_rows)) {}

const double* Booster::weights_in_bag(Job& job, const std::uint8_t* roles) {
  const Index n_rows = problem_.n_rows;
  if (roles[0] == kInBag && std::equal(roles + 1, roles + n_rows, roles)) return problem_.weights;
  weights_.resize(n_rows);
  job.for_ranges(n_rows, 4096, 2, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      weights_[i] = (roles[i] == kInBag) * (problem_.weights ? problem_.weights[i] : 1);
    }
  });
  return weights_.data();
}

std::vector<Tree> Booster::add_round(Job& job, double rate, const std::uint64_t* seeds,
                                     const std::uint8_t* roles) {
  residuals.clip(roles);
  Training training{};
  training.rows = problem_.n_rows, training.width = 1;
  training.impurity = Impurity::squared_error;
  training.weights = weights_in_bag(job, roles);

  std::vector<Tree> trees;
  for (Index k = 0; k < problem_.n_scores; ++k) {
    job.checkpoint();
    training.targets = residuals.of_score(k);
    Tree& tree = trees.emplace_back(grow_(job, training, seeds[k]));
    const NodeRows& rows = leaf_rows_.find(job, tree);
    residuals.set_leaf_values(job, k, tree, rows, training.weights);
    double* scores = problem_.scores + k * problem_.n_rows;
    job.for_each(rows.n_blocks(), 2.0 * problem_.n_rows, [&](Index block, int) {
      for (Index node = 0; node < tree.size(); ++node) {
        if (tree.nodes[node].left >= 0) continue;
        const double step = rate * *tree.value(node);
        for (const Index row : rows.of(node, block)) scores[row] += step;
      }
    });
  }
  return trees;
}

}  // namespace brisk::tree::gradient
