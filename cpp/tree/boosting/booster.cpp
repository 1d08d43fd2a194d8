#include "tree/boosting/booster.hpp"

#include "runtime/random.hpp"

namespace brisk::tree::boosting {

Booster::Booster(Job& job, Bins bins, const Objective& objective, const Limits& limits,
                 double* scores)
    : bins_(std::move(bins)),
      objective_(objective),
      limits_(limits),
      scores_(scores),
      derivatives_(objective.n_scores * objective.n_rows),
      largest_(objective.n_scores),
      growers_(job.threads()),
      loss_(objective.evaluate(job, scores, derivatives_.data(), largest_.data())) {
  require(limits.min_samples_leaf >= 1 && limits.max_features >= 1 &&
              limits.max_features <= bins_.n_cols(),
          "a limit of the trees is out of range");
}

Tree Booster::add_tree(Job& job, LeafwiseGrower& grower, Index k, double rate, std::uint64_t seed) {
  const Index n_rows = bins_.n_rows();
  double* scores = scores_ + k * n_rows;
  Tree tree = grower.grow(job, {&derivatives_[k * n_rows], largest_[k], n_rows}, seed);
  std::vector<Index> leaves;
  for (Index node = 0; node < tree.size(); ++node) {
    if (tree.nodes[node].left < 0) leaves.push_back(node);
  }
  if (objective_.is_kinked()) {
    job.for_each(std::ssize(leaves), 30.0 * n_rows, [&](Index i, int) {
      *tree.value(leaves[i]) = objective_.residual_quantile(grower.rows_of(leaves[i]), scores);
    });
  }
  const double longest = objective_.longest_step();
  for (double& value : tree.values) value = std::clamp(value * rate, -longest, longest);
  // Leaves interleave their rows, so threads take runs of rows, and keep those in cache.
  job.for_ranges(n_rows, 1 << 15, 3, [&](Index begin, Index end, int) {
    for (const Index leaf : leaves) {
      const auto rows = grower.rows_of(leaf);
      const double value = *tree.value(leaf);
      auto row = std::ranges::lower_bound(rows, begin);
      for (; row != rows.end() && *row < end; ++row) scores[*row] += value;
    }
  });
  return tree.in_preorder();
}

std::vector<Tree> Booster::add_round(Job& job, double rate, std::uint64_t seed) {
  const Index n_trees = objective_.n_scores, threads = job.threads();
  std::vector<Tree> trees(n_trees);
  const auto add = [&](Index k, int worker) {
    if (!growers_[worker]) growers_[worker].emplace(bins_, limits_, threads);
    trees[k] = add_tree(job, *growers_[worker], k, rate, Random::derive(seed, k));
  };
  // Whole trees keep threads busier than the steps of one tree do, if there are enough of them.
  const bool is_small = bins_.n_rows() * bins_.n_cols() < 200'000;
  if (n_trees > 1 && (is_small || 5 * n_trees >= 4 * round_up(n_trees, threads))) {
    job.for_each(n_trees, 5.0 * n_trees * bins_.n_rows() * bins_.n_cols(), add);
  } else {
    for (Index k = 0; k < n_trees; ++k) add(k, 0);
  }
  loss_ = objective_.evaluate(job, scores_, derivatives_.data(), largest_.data());
  return trees;
}

}  // namespace brisk::tree::boosting
